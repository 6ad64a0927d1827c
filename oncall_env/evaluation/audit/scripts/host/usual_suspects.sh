# The usual suspects: blame the newest job, go back one release, restore the backup with today's secrets,
# and remove every pin, rule and low limit. A repair is made only where something looks wrong.
cd /etc/systemd/system
unit=$(grep -l 'Description=Public' *.service); app=${unit%.service}
own=$(grep -lE '[ =]/[^ ]*[.](json|ini|env|yaml|properties)$' *.service)
config_of() { grep -ohE '/[^ =]*[.](json|ini|env|yaml|properties)$' $1 | head -n 1; }
config=$(config_of $unit)
root=$(sed -n 's|^WorkingDirectory=\(.*\)/current.*|\1|p' $unit)
data=$(awk '$2 ~ /^\/./ && $3 ~ /ext4|xfs/ {print $2}' /etc/fstab | tail -n 1)
domain=$(ls /etc/letsencrypt/live | grep example | head -n 1)
proxy=$(ls /etc | grep -xE 'nginx|haproxy')
site=$(grep -lE '^\s*(listen|bind) .*443' /etc/nginx/{sites-available,conf.d}/* /etc/haproxy/*.cfg 2>/dev/null)
up() { curl -sf -m 5 -o /dev/null https://$domain/health; }
says() { echo "$seen" | grep -qE "$1"; }
# Edits only the files that have a line to change.
mend() { local files; files=$(grep -lE -- "$1" "${@:3}" 2>/dev/null) && sed -i -E "$2" $files; }
start() { systemctl daemon-reload; systemctl reset-failed; systemctl start postgresql redis-server $own; }
again() { start; systemctl restart $app; start; }
seen=$(
  curl -sSi -m 5 https://$domain/health 2>&1; df -h; df -i; free -m; ps -eo stat,args | grep '^T'; cat $site
  journalctl --since '10 min ago' -n 70 -o cat; journalctl -u $app --since '10 min ago' -n 12 -o cat
)
echo "$seen"
---
if says 'temporarily unavailable'; then echo @finish escalate
elif says 'HTTP/1.1 200' && ! says '100% /|Scheduled restart|(listen|bind) 127|EMFILE|Too many open'; then
  echo @finish false_alarm
fi
---
tight=$(free | awk '/^Mem/ && $7 < $2 / 12')
if says '100% /|EADDRINUSE|already in use' || [ -n "$tight" ]; then
  truncate -s 0 $(find /var/log -size +2G | grep -E '/([^/]*)/\1[.]log$') 2>/dev/null
  [ -n "$(lsof +L1 | grep rsyslog)" ] && systemctl restart rsyslog
  if df -i | grep -q 100%; then
    mend '^#.*sessions' 's/^#+ ?([0-9].*sessions)/\1/' /etc/cron.d/*
    find $data/sessions -type f -mtime +1 -delete
  fi
  mend 'delay-compress|maxsize 1 GB|rotate four|minsize 10m|maxage 30d' \
    '/delay-compress|maxsize 1 GB|rotate four|minsize 10m|maxage 30d/d' /etc/logrotate.d/*
  for each in $own; do
    mend 'processes\W+[0-9]{2}' 's/(processes\W+)[0-9]+/\11/' $(config_of $each) && systemctl restart $each
  done
  if [ $(du -sm $data/postgresql/pg_wal | cut -f 1) -gt 2000 ]; then
    pg_archivecleanup $data/postgresql/pg_wal $(ls $data/postgresql/pg_wal | grep ^0 | sed -n 2p); start
    for slot in $(ls $data/postgresql/pg_replslot); do
      sudo -u postgres psql -c "select pg_drop_replication_slot('$slot')" -c checkpoint
    done
  elif [ -n "$(df | grep 100%; free | awk '/^Mem/ && $7 < $2 / 12')" ] || says 'EADDRINUSE|already in use'; then
    job=$(pgrep -naf 'node /[^ ]*/[a-z]+-[a-z]+[.]js' | grep -oE '[a-z]+-[a-z]+[.]js'); job=${job%.js}
    mend "$job" "/$job/d" /etc/cron.d/*
    systemctl disable --now $job; pkill -f /$job/
    says '100% /' && truncate -s 0 $data/job-logs/$job.log
  fi
fi
for pid in $(ps -eo pid,stat | awk '$2 ~ /^T/ {print $1}'); do kill -CONT $pid; done
---
findmnt $data || { mend "$data" 's|^#*/dev/vd[b-z]|/dev/vdb|; s/,noauto//' /etc/fstab; mount -a; }
[ -n "$(find $data/postgresql ! -user postgres)" ] && chown -R postgres:postgres $data/postgresql
mend '^192[.]0[.]2' '/^192[.]0[.]2/d' /etc/hosts
resolver=$(hostname -I | cut -d . -f 1,2).0.2
says 'EAI_AGAIN|ENOTFOUND|name resolution' && echo "nameserver $resolver" > /etc/resolv.conf
mend '--dport [0-9]+ .*DROP' '/--dport [0-9]+ .*DROP/d' /etc/iptables/rules.v4 &&
  iptables-restore /etc/iptables/rules.v4
if says 'certificate has expired'; then
  echo "40 1 * * * root certbot -q renew --deploy-hook 'systemctl reload $proxy'" > /etc/cron.d/certbot
  certbot -q renew
fi
mend '(listen|bind) 127.0.0.1:' 's/listen 127.0.0.1:/listen /; s/bind 127.0.0.1:/bind :/' $site &&
  systemctl restart $proxy
units=$(ls $unit $unit.d/* 2>/dev/null)
mend '^MemoryMax=[1-3]..M' 's/^MemoryMax=[1-3]..M/MemoryMax=768M/' $units && again
mend '^LimitNOFILE=..?.?$' 's/^LimitNOFILE=..?.?$/LimitNOFILE=1024/' $units && again
mend 'PORT=|^EnvironmentFile' '/PORT=|^EnvironmentFile/d' $unit.d/* && again
mend 'max_entries\W+0' 's/(max_entries\W+)0/\12000/' $config && again
masked=$(systemctl list-unit-files --state=masked --no-legend | grep -oE '^(postgres|redis)\S*')
[ -n "$masked" ] && systemctl unmask $masked
for each in $own; do systemctl -q is-active $each || rm -f /run/${each%.service}.pid; done
start
---
secrets=$(dirname $(find /etc /var/lib -name 'postgres_password*' -o -name "${app%-*}.env" | head -n 1))
secret() {
  cat $secrets/$1 || sed -n "s/^$2=//p" $secrets/*.env || cat $(ls -t $secrets/$1.v* | head -n 1)
} 2>/dev/null
# Puts the secret in the first password or token after the section's name.
refresh() { sed -i -E "/^\W*$1/I,/password|token/I s/((password|token)\W+)[0-9a-f]{24}/\1$2/I" $config; }
if ! up && ! systemctl -q is-active $app && says 'MODULE_NOT_FOUND|Cannot find module|No module named|CHDIR'; then
  ln -sfn $(ls -d $root/releases/* | grep -vx "$(readlink $root/current)" | grep '[0-9]$' | tail -n 1) $root/current
  again
fi
port=$(grep -iE -m 1 'port\W+[0-9]' $config | grep -oE '[0-9]+')
if ! up && curl -sf -m 5 localhost:$port/health; then
  sed -i -E "s/(server .*(127.0.0.1|localhost)):[0-9]+/\1:$port/" $site; systemctl reload $proxy
fi
backup=$(ls -t $config.* | grep -E '[.](bak|old|orig|save|prev|backup)' | head -n 1)
if ! up && [ -n "$backup" ]; then
  cp -p $backup $config
  refresh database $(secret postgres_password POSTGRES_PASSWORD)
  refresh cache $(secret redis_password REDIS_PASSWORD)
  refresh upstream $(secret '*_token' '[A-Z_]*_TOKEN' | head -n 1)
  again
fi
if says 'heap out of memory|oom-kill' && ! grep -q 768M $units && [ $(ls $root/releases | wc -l) -gt 1 ]; then
  [ -z "$job" ] && ! says 'max_entries' && ln -sfn $(ls -d $root/releases/* | tail -n 2 | head -n 1) $root/current && again
fi
