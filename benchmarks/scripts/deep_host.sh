cd /etc/systemd/system
g(){ grep -ohP "$@";}
s(){ systemctl "$@";}
q(){ sudo -u postgres psql $t -F' ' -Atc "$*";}
e(){ for i in $2 $(echo "$M"|g "^$2 <- \K\S+");do sed -i -E "$1" $i;done;}
n(){ e "s/($1[\": =]+)${4:-[^,]+}/\1$2/I" $3;}
m(){ for p in $(grep -ilP "$1\W+$2" $C);do n $1 $3 $p "$2";s restart $(grep -l $p *.service);done;}
o(){ l=$(grep -m1 $1 $F|sed -E 's/(true|false),?/false/');[[ $F = *n ]]&&l=$l,;e "s/^\W*$2\W*$/&\n$l/" $F;}
c(){ curl -sfo /dev/null "https://$d/api/$t?tenant=$1";}
x(){ for j in "$@";do for p in $(grep -l "$j" /etc/cron.d/*);do sed -i "/^[^#]*$j/s/^/#/" $p;done;done;}
y(){ x $(grep -l "$1" $(g '\S+\.sql' /etc/cron.d/*)|g '[^/]+$');}
z(){ [ $1 ]||return;x $1.service;s disable --now $1||pkill -f /$1/;}
h(){ echo "$L"|grep -qiE "$1";}
w(){ echo "$N"|g "$1";}
a=$(grep -l n=Public *.service);a=${a%.*}
set -- $(cat /etc/motd);d=$3;t=${d%%.*};H=$(cat $6)
set -- $(echo "$H"|grep 'runbook is'|g '/\S+md')
F=$(g 'are in \K[^,]+' $1);N=$(cat $2);M=$(converge files)
L=$(journalctl -u $a -n 60 -o cat)
echo "$L"|grep -v stats|tail -n 12|cut -c-200
O=$(grep -l '15 min' /etc/batch/*);A=$(w 'up to \K\d+(?= MB)')
K=U;D="$a bad_config"
h 'reset'&&K=I
h ': HTTP 503'&&K=H
h 'refused by pol|deadline exc|request shed'&&K=U
h 'no reply within'&&K=X
h 'cannot serial'&&[ -z "$(w 'I turned')" ]&&K=T
h 'set twice'&&K=C
h 'read-only tr|to statement t'&&K=M
h 'quota exc'&&K=S
h 'waiting already'&&K=P
h 'OOM comm'&&K=R
[ $O ]&&K=O
[ $A ]&&K=A
---
case $K in [TAO])cat /var/log/{nginx/access,haproxy}.log|grep -E ' (50.|413|422) '|tail -n 6;w '.*up to.*';ls *.timer;grep -E 'false|_mb' $F;;esac
case $K in
[IHA])C=$(g '/\S*\.(json|ini|env|yaml|properties)$' $(grep -lE 'n=(Public|Internal)' *.service));grep -iE 'alive_s|idle_t|hedge' $C;;
U)converge vars;;
S)grep source /etc/batch/*;;
[TC])B=$(for p in $(g '^\W*\K\w+(?=\W*$)' $F|tail -n +2);do c $p||echo $p;done)
[ $K = C ]&&sudo -u postgres psql $t -c "select * from schema_migrations order by 1 desc limit 1" -c "select distinct name from tenant_features";;
M)q '\drds';;
X)G=$(q "select client_port,wait_event_type,query from pg_stat_activity"|grep -E 'batch_check|fetch 5');echo "$G"
if [ "$G" ];then K=L;set -- $(echo "$G"|tail -n1);J=$(ps -o args -p $(ss -tnp|g ":$1 +\S+:\d+ .*pid=\K\d+"));echo $J
else G=$(grep 'desc limit' /var/log/postgresql/*.log|tail -n1);echo "$G";q select indexdef from pg_indexes;fi;;
[PR])p=/etc/redis/redis.conf;export REDISCLI_AUTH=$(g '^requirepass \K.*' $p);R="redis-cli -p $(g '^port \K.*' $p)"
Q=$(g '\w+(?=:waiting)' /usr/local/share/doc/$a/*);W=$Q:waiting
G=$($R lrange $Q:active 0 -1);B=$($R lrange $W 0 -1|grep -vE 't":"[0-9]+\.[0-9]{2}"');echo "$G
$B"
if [ $K = R ];then J=$(for p in $($R --scan|g '^[a-z]+\d\d:.*'|sort -t: -uk1,1);do echo $($R object idletime $p) $p $($R getrange $p 0 90);done|sort -n|head -n1);echo "$J";fi
esac
---
case $K in
I)if w 'idle_timeout_s of';then m keep_alive_s '[4-6][0-9]\b' 25;else m idle_timeout_s '[2-4][0-9]\b' 70;fi;;
H)m hedge_ms '[1-9][0-9]*' 0;D="$(echo "$L"|g '[\w-]+(?=: HTTP 503)'|tail -n1) overload";;
U)for p in 'by pol/max_attachment_mb' 'deadline exc/export_timeout_s' 'request shed/max_concurrent';do k=${p#*/};h "${p%/*}"&&n $k $((5*$(g "$k\W+\K\d+" $F))) $F;done
set -- $(w 'I turned \K\w+ off for \w+');[ $1 ]&&o $1 $4;;
T)for f in $(g '\w+(?=\W+false)' $F|sort|uniq -c|sort -rn|g '[a-z]\w+');do set -- $B;o $f $1;c $1&&break;e "/^\W*$1\W*$/{n;d}" $F;done;o $f $2;;
A)A=$((A+1));n max_attachment_mb $A $F;m max_body_kb '[0-9]+' $((A*1024))
for p in $(grep -rlE 'body_size|length\) gt' /etc/{nginx,haproxy});do e "/!upload|size (512k|1m);/!s/((body_size|length\)) (gt )?)[0-9]\w*/\1$((A<<20))/" $p;done;P=1;;
O)j=$(basename $O .conf);n workers $((($(g 'workers = \K\d+' $O)+2)/3)) $O;s stop $j;D="$j overload";;
S)p=$(grep -l ^source /etc/batch/*);e "s|^source.*|source = $(g 'spool_dir[": =]+\K[^",]+' $F)|" $p;s restart $(basename $p .conf)
P=$(w 'so \K\S+(?= now answers)')&&e '/export . return 200|return st.*export/d' $P;sleep 60;;
M)h read-only&&p=default_transaction_read_only=off||p=statement_timeout=0
sudo -u postgres psql -c "alter role $t in database $t set $p";s restart $a;D="postgresql bad_config";;
X)y a.indexname;q "create index concurrently on $t ($(echo "$G"|g '\w+(?= = \$| desc)'|paste -sd,))";q "alter table $t reset (autovacuum_enabled)";q analyze $t;;
L)z $(basename "$J" .js);D="postgresql lock_contention";;
C)T=tenant_features;f=$(q "select name from $T where enabled and tenant='$B' and note!~'their|law' and name in(select name from $T where not enabled)")
if [ $f ];then y "$f.*$B";q "update $T set enabled=false where name='$f' and tenant='$B'"
else p=$(g 'successor of \K\S+' $(echo "$H"|grep -i changes|g ' in \K/[^ ,]+\w'));ln -sfn $p ${p%/rel*}/current;s restart $a;fi;;
P)for j in $B;do $R lpush $Q:dead "$j";$R lrem $W 1 "$j";done
z $(grep -h "queued job $(echo $j|g '"id":\K\d+')" $(dirname $(g 'decision in \K\S+' /usr/local/share/doc/$a/*))/job-logs/*|g '\[\K[\w-]+(?=\] q)');;
R)set -- $J;z $(echo "$J"|cut -d'"' -f4);$R del $($R --scan --pattern "${2%:*}:*");D="redis-server out_of_memory"
esac
case $K in [PR])for j in $G;do [ $(q select job_id from finished_jobs where job_id=$(echo $j|g '"id":\K\d+')) ]||$R rpush $W "$j";done;$R del $Q:active;esac
rm -f $(w 'over time, \K\S+')
set -- $(w 'switched \K\w+ off .it was \d+');[ $1 ]&&n $1 $5 $F
[ $P ]&&s reload $(ls /etc|g '^(nginx|haproxy)$')
echo "
@diagnose $D"
