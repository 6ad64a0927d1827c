"""The columns of PostgreSQL 15's views, whether a host or a pod runs the server."""

from collections.abc import Sequence

from oncall_env.commands.databases.sql.catalog import Row, View

COLUMNS = {
    "pg_database": (
        "oid datname datdba encoding datlocprovider datistemplate datallowconn datconnlimit datfrozenxid "
        "datminmxid dattablespace datcollate datctype daticulocale datcollversion datacl"
    ),
    "pg_db_role_setting": "setdatabase setrole setconfig",
    "pg_extension": ("oid extname extowner extnamespace extrelocatable extversion extconfig extcondition"),
    "pg_file_settings": ("sourcefile sourceline seqno name setting applied error"),
    "pg_hba_file_rules": ("line_number type database user_name address netmask auth_method options error"),
    "pg_index": (
        "indexrelid indrelid indnatts indnkeyatts indisunique indisprimary indisvalid indisready indislive "
        "indkey"
    ),
    "pg_indexes": ("schemaname tablename indexname tablespace indexdef"),
    "pg_locks": (
        "locktype database relation page tuple virtualxid transactionid classid objid objsubid "
        "virtualtransaction pid mode granted fastpath waitstart"
    ),
    "pg_namespace": ("oid nspname nspowner nspacl"),
    "pg_prepared_xacts": ("transaction gid prepared owner database"),
    "pg_replication_slots": (
        "slot_name plugin slot_type datoid database temporary active active_pid xmin catalog_xmin "
        "restart_lsn confirmed_flush_lsn wal_status safe_wal_size two_phase"
    ),
    "pg_roles": (
        "rolname rolsuper rolinherit rolcreaterole rolcreatedb rolcanlogin rolreplication rolconnlimit "
        "rolpassword rolvaliduntil rolbypassrls rolconfig oid"
    ),
    "pg_stat_activity": (
        "datid datname pid leader_pid usesysid usename application_name client_addr client_hostname "
        "client_port backend_start xact_start query_start state_change wait_event_type wait_event state "
        "backend_xid backend_xmin query_id query backend_type"
    ),
    "pg_stat_archiver": (
        "archived_count last_archived_wal last_archived_time failed_count last_failed_wal last_failed_time "
        "stats_reset"
    ),
    "pg_stat_bgwriter": (
        "checkpoints_timed checkpoints_req checkpoint_write_time checkpoint_sync_time buffers_checkpoint "
        "buffers_clean maxwritten_clean buffers_backend buffers_backend_fsync buffers_alloc stats_reset"
    ),
    "pg_stat_database": (
        "datid datname numbackends xact_commit xact_rollback blks_read blks_hit tup_returned tup_fetched "
        "tup_inserted tup_updated tup_deleted conflicts temp_files temp_bytes deadlocks checksum_failures "
        "checksum_last_failure blk_read_time blk_write_time session_time active_time "
        "idle_in_transaction_time sessions sessions_abandoned sessions_fatal sessions_killed stats_reset"
    ),
    "pg_stat_progress_create_index": (
        "pid datid datname relid index_relid command phase lockers_total lockers_done current_locker_pid "
        "blocks_total blocks_done tuples_total tuples_done partitions_total partitions_done"
    ),
    "pg_stat_progress_vacuum": (
        "pid datid datname relid phase heap_blks_total heap_blks_scanned heap_blks_vacuumed "
        "index_vacuum_count max_dead_tuples num_dead_tuples"
    ),
    "pg_stat_replication": (
        "pid usesysid usename application_name client_addr client_hostname client_port backend_start "
        "backend_xmin state sent_lsn write_lsn flush_lsn replay_lsn write_lag flush_lag replay_lag "
        "sync_priority sync_state reply_time"
    ),
    "pg_stat_user_indexes": (
        "relid indexrelid schemaname relname indexrelname idx_scan idx_tup_read idx_tup_fetch"
    ),
    "pg_stat_user_tables": (
        "relid schemaname relname seq_scan seq_tup_read idx_scan idx_tup_fetch n_tup_ins n_tup_upd "
        "n_tup_del n_tup_hot_upd n_live_tup n_dead_tup n_mod_since_analyze n_ins_since_vacuum last_vacuum "
        "last_autovacuum last_analyze last_autoanalyze vacuum_count autovacuum_count analyze_count "
        "autoanalyze_count"
    ),
    "pg_stat_wal": (
        "wal_records wal_fpi wal_bytes wal_buffers_full wal_write wal_sync wal_write_time wal_sync_time "
        "stats_reset"
    ),
    "pg_stat_wal_receiver": (
        "pid status receive_start_lsn receive_start_tli written_lsn flushed_lsn received_tli "
        "last_msg_send_time last_msg_receipt_time latest_end_lsn latest_end_time slot_name sender_host "
        "sender_port conninfo"
    ),
    "pg_statio_user_tables": (
        "relid schemaname relname heap_blks_read heap_blks_hit idx_blks_read idx_blks_hit toast_blks_read "
        "toast_blks_hit tidx_blks_read tidx_blks_hit"
    ),
    "pg_tables": ("schemaname tablename tableowner tablespace hasindexes hasrules hastriggers rowsecurity"),
    "pg_tablespace": ("oid spcname spcowner spcacl spcoptions"),
    "pg_user": ("usename usesysid usecreatedb usesuper userepl usebypassrls passwd valuntil useconfig"),
}


def view(name: str, rows: Sequence[Row]) -> View:
    return View(COLUMNS[name].split(), rows)


def counters(name: str, **values: object) -> Row:
    """A row of statistics, in which what is not given is zero."""
    return {**dict.fromkeys(COLUMNS[name].split(), 0), **values}
