"""The values that nginx 1.22.1 accepts in each directive, as its `nginx -t` tells them."""

import re
from functools import lru_cache
from typing import NamedTuple


class Rule(NamedTuple):
    """What a directive's arguments must match, and the complaint about the first that does not."""

    pattern: str
    complaint: str
    checks: tuple[int | None, int | None] = (0, None)  # the slice of the arguments


_NUMBER = r"[0-9]{1,18}"
_SIZE, _OFFSET = rf"{_NUMBER}[kKmM]?", rf"{_NUMBER}[kKmMgG]?"
_ZONE = rf"zone=[^:]+:{_SIZE}"
_VARIABLE = r".*\$.*"


def _span(*units: str) -> str:
    """The units must come from the largest to the smallest."""
    return "(?=.)" + "".join(rf"({_NUMBER}{unit} *)?" for unit in units) + f"({_NUMBER})?"


_SECONDS = _span("y", "M", "w", "d", "h", "m", "s")
_MILLISECONDS = _span("w", "d", "h", "m", "s", "ms")
_BAD_VALUE, _BAD_NUMBER = '"{name}" directive invalid value', '"{name}" directive invalid number'
_BAD_WORD, _BAD_PARAMETER = 'invalid value "{value}"', 'invalid parameter "{value}"'
_FAILURES = "error|timeout|invalid_header|http_(500|502|503|504|403|404|429)|off"
_FIRST, _REST = (0, 1), (1, None)

_DIRECTIVES = {
    Rule("(?i)on|off", 'invalid value "{value}" in "{name}" directive, it must be "on" or "off"'): (
        "absolute_redirect accept_mutex aio_write autoindex autoindex_exact_size autoindex_localtime "
        "chunked_transfer_encoding client_body_in_single_buffer create_full_put_path daemon etag "
        "fastcgi_buffering fastcgi_cache_background_update fastcgi_cache_lock fastcgi_cache_revalidate "
        "fastcgi_force_ranges fastcgi_ignore_client_abort fastcgi_intercept_errors fastcgi_keep_conn "
        "fastcgi_pass_request_body fastcgi_pass_request_headers fastcgi_request_buffering "
        "fastcgi_socket_keepalive grpc_intercept_errors grpc_socket_keepalive grpc_ssl_server_name "
        "grpc_ssl_session_reuse grpc_ssl_verify gunzip gzip gzip_no_buffer gzip_vary http2_push_preload "
        "ignore_invalid_headers limit_conn_dry_run limit_req_dry_run log_not_found log_subrequest "
        "master_process memcached_socket_keepalive merge_slashes mirror_request_body mp4_start_key_frame "
        "msie_padding msie_refresh multi_accept open_file_cache_errors open_file_cache_events "
        "override_charset pcre_jit port_in_redirect proxy_buffering proxy_cache_background_update "
        "proxy_cache_convert_head proxy_cache_lock proxy_cache_revalidate proxy_force_ranges "
        "proxy_ignore_client_abort proxy_intercept_errors proxy_pass_request_body "
        "proxy_pass_request_headers proxy_request_buffering proxy_socket_keepalive proxy_ssl_server_name "
        "proxy_ssl_session_reuse proxy_ssl_verify random_index real_ip_recursive recursive_error_pages "
        "reset_timedout_connection rewrite_log scgi_buffering scgi_cache_background_update scgi_cache_lock "
        "scgi_cache_revalidate scgi_force_ranges scgi_ignore_client_abort scgi_intercept_errors "
        "scgi_pass_request_body scgi_pass_request_headers scgi_request_buffering scgi_socket_keepalive "
        "sendfile server_name_in_redirect ssi ssi_ignore_recycled_buffers ssi_last_modified "
        "ssi_silent_errors ssl ssl_early_data ssl_prefer_server_ciphers ssl_reject_handshake "
        "ssl_session_tickets ssl_stapling ssl_stapling_verify sub_filter_last_modified sub_filter_once "
        "tcp_nodelay tcp_nopush underscores_in_headers uninitialized_variable_warn uwsgi_buffering "
        "uwsgi_cache_background_update uwsgi_cache_lock uwsgi_cache_revalidate uwsgi_force_ranges "
        "uwsgi_ignore_client_abort uwsgi_intercept_errors uwsgi_pass_request_body "
        "uwsgi_pass_request_headers uwsgi_request_buffering uwsgi_socket_keepalive uwsgi_ssl_server_name "
        "uwsgi_ssl_session_reuse uwsgi_ssl_verify"
    ),
    Rule(_MILLISECONDS, _BAD_VALUE): (
        "accept_mutex_delay auth_delay client_body_timeout client_header_timeout fastcgi_cache_lock_age "
        "fastcgi_cache_lock_timeout fastcgi_connect_timeout fastcgi_next_upstream_timeout "
        "fastcgi_read_timeout fastcgi_send_timeout grpc_connect_timeout grpc_next_upstream_timeout "
        "grpc_read_timeout grpc_send_timeout keepalive_time keepalive_timeout lingering_time "
        "lingering_timeout memcached_connect_timeout memcached_next_upstream_timeout memcached_read_timeout "
        "memcached_send_timeout proxy_cache_lock_age proxy_cache_lock_timeout proxy_connect_timeout "
        "proxy_next_upstream_timeout proxy_read_timeout proxy_send_timeout resolver_timeout "
        "scgi_cache_lock_age scgi_cache_lock_timeout scgi_connect_timeout scgi_next_upstream_timeout "
        "scgi_read_timeout scgi_send_timeout send_timeout timer_resolution uwsgi_cache_lock_age "
        "uwsgi_cache_lock_timeout uwsgi_connect_timeout uwsgi_next_upstream_timeout uwsgi_read_timeout "
        "uwsgi_send_timeout worker_shutdown_timeout"
    ),
    Rule(_NUMBER, _BAD_NUMBER): (
        "epoll_events fastcgi_cache_min_uses fastcgi_next_upstream_tries grpc_next_upstream_tries "
        "grpc_ssl_verify_depth http2_max_concurrent_pushes http2_max_concurrent_streams "
        "http2_streams_index_size keepalive_requests limit_conn_status limit_req_status "
        "map_hash_bucket_size map_hash_max_size max_headers max_ranges memcached_gzip_flag "
        "memcached_next_upstream_tries min_delete_depth open_file_cache_min_uses proxy_cache_min_uses "
        "proxy_headers_hash_bucket_size proxy_headers_hash_max_size proxy_next_upstream_tries "
        "proxy_ssl_verify_depth referer_hash_bucket_size referer_hash_max_size scgi_cache_min_uses "
        "scgi_next_upstream_tries server_names_hash_bucket_size server_names_hash_max_size ssl_verify_depth "
        "types_hash_bucket_size types_hash_max_size userid_service uwsgi_cache_min_uses "
        "uwsgi_next_upstream_tries uwsgi_ssl_verify_depth variables_hash_bucket_size "
        "variables_hash_max_size worker_aio_requests worker_rlimit_nofile gzip_comp_level uwsgi_modifier1 "
        "uwsgi_modifier2"
    ),
    Rule(_SIZE, _BAD_VALUE): (
        "client_body_buffer_size client_header_buffer_size connection_pool_size fastcgi_buffer_size "
        "fastcgi_busy_buffers_size fastcgi_limit_rate fastcgi_max_temp_file_size fastcgi_send_lowat "
        "fastcgi_temp_file_write_size grpc_buffer_size gzip_hash gzip_min_length http2_body_preread_size "
        "http2_chunk_size http2_pool_size http2_recv_buffer_size memcached_buffer_size mp4_buffer_size "
        "mp4_max_buffer_size postpone_gzipping postpone_output proxy_buffer_size proxy_busy_buffers_size "
        "proxy_limit_rate proxy_max_temp_file_size proxy_send_lowat proxy_temp_file_write_size read_ahead "
        "request_pool_size scgi_buffer_size scgi_busy_buffers_size scgi_limit_rate scgi_max_temp_file_size "
        "scgi_temp_file_write_size send_lowat sendfile_max_chunk slice ssi_min_file_chunk ssi_value_length "
        "ssl_buffer_size subrequest_output_buffer_size uwsgi_buffer_size uwsgi_busy_buffers_size "
        "uwsgi_limit_rate uwsgi_max_temp_file_size uwsgi_temp_file_write_size fastcgi_buffers "
        "gunzip_buffers gzip_buffers large_client_header_buffers output_buffers proxy_buffers scgi_buffers "
        "uwsgi_buffers gzip_window"
    ),
    Rule(_OFFSET, _BAD_VALUE): (
        "client_max_body_size directio_alignment fastcgi_cache_max_range_offset "
        "proxy_cache_max_range_offset scgi_cache_max_range_offset uwsgi_cache_max_range_offset "
        "worker_rlimit_core"
    ),
    Rule(_SECONDS, _BAD_VALUE): "open_file_cache_valid ssl_session_timeout",
    Rule(f"{_SIZE}|{_VARIABLE}", _BAD_VALUE): "limit_rate limit_rate_after",
    Rule(f"{_OFFSET}|off", _BAD_VALUE): "directio",
    Rule(f"{_NUMBER}|auto", _BAD_VALUE): "worker_processes",
    Rule(f"-?{_NUMBER}", _BAD_NUMBER): "worker_priority",
    Rule(_NUMBER, 'invalid number "{value}"'): "worker_connections",
    Rule("0*[1-9][0-9]*", 'invalid value "{value}" in "{name}" directive'): "keepalive",
    Rule("0*[1-9]", "value must be between 1 and 9"): "gzip_comp_level",
    Rule("[45][0-9][0-9]", "value must be between 400 and 599"): "limit_conn_status limit_req_status",
    Rule("on|off|threads(=.+)?", _BAD_VALUE): "aio",
    Rule("epoll|poll|select", 'invalid event type "{value}"'): "use",
    Rule(f"[-+]?{_SECONDS}|@.+|modified|epoch|max|off|{_VARIABLE}", _BAD_VALUE): "expires",
    Rule(_SECONDS, 'invalid time value "{value}"', (-1, None)): (
        "fastcgi_cache_valid proxy_cache_valid scgi_cache_valid uwsgi_cache_valid"
    ),
    Rule(r"1\.[01]", _BAD_WORD): "gzip_http_version proxy_http_version",
    Rule(r"(?i)SSLv[23]|TLSv1(\.[123])?", _BAD_WORD): (
        "grpc_ssl_protocols proxy_ssl_protocols ssl_protocols uwsgi_ssl_protocols"
    ),
    Rule(f"{_FAILURES}|non_idempotent", _BAD_WORD): (
        "fastcgi_next_upstream grpc_next_upstream proxy_next_upstream scgi_next_upstream uwsgi_next_upstream"
    ),
    Rule(f"{_FAILURES}|updating", _BAD_WORD): (
        "fastcgi_cache_use_stale proxy_cache_use_stale scgi_cache_use_stale uwsgi_cache_use_stale"
    ),
    Rule("(?i)GET|HEAD|POST", _BAD_WORD): (
        "fastcgi_cache_methods proxy_cache_methods scgi_cache_methods uwsgi_cache_methods"
    ),
    Rule("info|notice|warn|error", _BAD_WORD): "limit_conn_log_level limit_req_log_level",
    Rule("on|off|always", _BAD_WORD): "gzip_static lingering_close",
    Rule("on|off|build", _BAD_WORD): "server_tokens",
    Rule("on|off|clean", _BAD_WORD): "client_body_in_file_only",
    Rule("on|off|optional|optional_no_ca", _BAD_WORD): "ssl_verify_client",
    Rule("off|exact|before", _BAD_WORD): "if_modified_since",
    Rule("all|any", _BAD_WORD): "satisfy",
    Rule("html|xml|json|jsonp", _BAD_WORD): "autoindex_format",
    Rule("none|msie6|safari", _BAD_WORD): "keepalive_disable",
    Rule(
        "off|expired|no-cache|no-store|private|no_last_modified|no_etag|auth|any", _BAD_WORD
    ): "gzip_proxied",
    Rule("[0-9]{3}|=[0-9]*", _BAD_WORD, (0, -1)): "error_page",
    Rule(f"off|none|builtin(:{_NUMBER})?|shared:[^:]+:{_SIZE}", 'invalid session cache "{value}"'): (
        "ssl_session_cache"
    ),
    Rule(r"debug(_\w+)?|info|notice|warn|error|crit|alert|emerg", 'invalid log level "{value}"', _REST): (
        "error_log"
    ),
    Rule(r"\$.+", 'invalid variable name "{value}"', _FIRST): "auth_request_set set",
    Rule(_NUMBER, 'invalid number of connections "{value}"', _REST): "limit_conn",
    Rule("always", _BAD_PARAMETER, (2, None)): "add_header add_trailer",
    Rule("last|break|redirect|permanent", _BAD_PARAMETER, (2, None)): "rewrite",
    Rule(_ZONE, _BAD_PARAMETER, _REST): "limit_conn_zone",
    Rule(f"{_ZONE}|rate={_NUMBER}(r/[sm])?", _BAD_PARAMETER, _REST): "limit_req_zone",
    Rule(f"zone=.+|(burst|delay)={_NUMBER}|nodelay", _BAD_PARAMETER): "limit_req",
    Rule(
        "default(_server)?|ssl|http2|proxy_protocol|deferred|bind|reuseport|ipv6only=o(n|ff)|so_keepalive=.+|"
        f"(backlog|fastopen)={_NUMBER}|(rcv|snd)buf={_SIZE}",
        _BAD_PARAMETER,
        _REST,
    ): "listen",
    Rule(
        f"(weight|max_conns|max_fails)={_NUMBER}|fail_timeout={_SECONDS}|backup|down", _BAD_PARAMETER, _REST
    ): "server",
}
_RULES = [(rule, frozenset(names.split())) for rule, names in _DIRECTIVES.items()]
_REPEATABLE = re.compile(
    r"\w+_(zone|path|header|headers|param|command|types|bypass|no_cache|methods|use_stale|valid|protocols|"
    r"next_upstream|certificate|certificate_key|ticket_key|session_cache|catch_stderr|browser|browser_value)|"
    r"http2_\w+|(access|error)_log|add_trailer|allow|auth_request_set|break|debug_connection|deny|env|"
    r"error_page|gzip_(disable|proxied)|hash|index|ip_hash|keepalive_disable|least_conn|limit_(conn|req)|"
    r"listen|log_format|load_module|mirror|proxy_(cookie_\w+|redirect)|random|return|rewrite|server|"
    r"server_name|set|set_real_ip_from|stub_status|sub_filter|thread_pool|userid_flags|valid_referers|zone"
)
_VARIABLES = (
    "ancient_browser args binary_remote_addr body_bytes_sent bytes_sent connection connection_requests "
    "connection_time connections_active connections_reading connections_waiting connections_writing "
    "content_length content_type date_gmt date_local document_root document_uri fastcgi_path_info "
    "fastcgi_script_name gzip_ratio host hostname http2 https invalid_referer is_args limit_conn_status "
    "limit_rate limit_req_status modern_browser msec msie nginx_version pid pipe "
    "proxy_add_x_forwarded_for proxy_host proxy_port proxy_protocol_addr proxy_protocol_port "
    "proxy_protocol_server_addr proxy_protocol_server_port query_string realip_remote_addr "
    "realip_remote_port remote_addr remote_port remote_user request request_body request_body_file "
    "request_completion request_filename request_id request_length request_method request_time "
    "request_uri scheme secure_link secure_link_expires server_addr server_name server_port "
    "server_protocol slice_range ssl_alpn_protocol ssl_cipher ssl_client_cert ssl_client_escaped_cert "
    "ssl_client_fingerprint ssl_client_i_dn ssl_client_i_dn_legacy ssl_client_raw_cert ssl_client_s_dn "
    "ssl_client_s_dn_legacy ssl_client_serial ssl_client_v_end ssl_client_v_remain ssl_client_v_start "
    "ssl_client_verify ssl_curve ssl_curves ssl_early_data ssl_protocol ssl_session_id ssl_session_reused "
    "status tcpinfo_rcv_space tcpinfo_rtt tcpinfo_rttvar tcpinfo_snd_cwnd time_iso8601 time_local uid_got "
    "uid_reset uid_set upstream_addr upstream_bytes_received upstream_bytes_sent upstream_cache_status "
    "upstream_connect_time upstream_header_time upstream_response_length upstream_response_time "
    "upstream_status uri"
)
_PREFIXES = ("arg_", "cookie_", "http_", "sent_http_", "sent_trailer_", "upstream_cookie_", "upstream_http_")


def is_built_in(variable: str) -> bool:
    return variable.startswith(_PREFIXES) or variable in _VARIABLES.split()


@lru_cache(maxsize=256)
def complaint_about(name: str, arguments: tuple[str, ...]) -> str | None:
    """What nginx says of a directive's first wrong value, without the place."""
    for rule, names in _RULES:
        for value in arguments[slice(*rule.checks)] if name in names else ():
            if not re.fullmatch(rule.pattern, value):
                return rule.complaint.format(name=name, value=value)
    return None


def may_repeat(name: str) -> bool:
    """Whether one block can hold the directive twice."""
    return bool(_REPEATABLE.fullmatch(name))
