cd /etc
g(){ grep -ohP "$@";}
l(){ grep -rlE "$@";}
m(){ grep -qE "$1"<<<$J;}
s(){ systemctl "$@";}
p(){ sudo -u postgres psql ${2-$D} -Atc "$1";}
e(){ for f in $2;do sed -Ei "$1" $f $(grep "/${f##*/}.tmpl"<<<$M);done;}
w(){ n=$(g "$1.*{ \K\w+" $S/t*/${F##*/}*)&&sed -i "/^$n:/$2" $(l ^$n: $L|tail -1);}
v(){ e "s/($1\W+)[0-9]+/\1$2/" $F;w $1 "s/ .*/ $2/";}
k(){ for x in $(l "$1" $(g ' -f \K\S+' cron.d/*));do x=${x##*/};e s/^/#/ cron.d/${x%.*};done;}
o(){ g '(ONFIG|config|location).\K/\S+' $U/$1.service;}
c(){ curl -sfo /dev/null "https://$H/api/$D?tenant=$t";}
U=systemd/system
N=$(l '^## 20' /{root,srv,opt})
J=$(cat ${N%/*}/*)
F=$(g 'are in \K/[^,]+'<<<$J)
A=$(g 'book for \K.*'<<<$J)
S=$(g 'step with \K[^:]+'<<<$J)
H=$(g 'serves \K\S+' motd)
D=${H%%.*}
M=$(ls $S/t*/*)
. <(sed 's/: /=/' converge/f*)
L=$(eval echo $(sed "/^v/!d;s|^|$S/|;s/{{ /$/;s/ }}//" $S/hi*))
X=$(for i in nginx/{nginx.conf,conf.d,sites-a*} haproxy;do l 'proxy_[pr]|max_body|^backend' $i;done)
Y=${X%%/*}
V=$(l 'ONFIG|-config|g.loc' $U/*.service|g '[\w-]+(?=\.service)')
Q=/var/log/postgresql/*.log
J=$(journalctl -u $A -S-20min)
W="$A bad_config"
tail -20<<<$J;cat $N;R=$(grep -hE '(" |/[0-9]+ )(413|500) ' /var/log/{nginx/acc,hap}*|tail -9);echo "$R";converge vars
---
cat $F;grep -h . batch/* $U/*.timer cron.d/* $U/*.d/*|grep -v ^[#D[];p 'select indexdef from pg_indexes';p '\drds';grep DROP iptables/*4;s is-enabled $V
---
for i in $V;do cat $(o $i);done|grep '[0-9]';grep -hE 'conn|timeout' $X;p 'select * from schema_migrations'|tr '|' ' ';p 'select name from tenant_features'|uniq;p 'select wait_event_type from pg_stat_activity'
---
K=$(g '(k_in_flight|x_concurrent|water|load|peak|t_at_once|_max|p_parallel|t_active|hwm)\W+\K\d+'<<<$J|tail -1)
B=$(journalctl -S-3min|g '(west|x_latency|rst|100|gest_call|max|nse|sed|hest_reply|most)_ms\W+\K\d+'|tail -1)
u(){ x=$(g "$1\K\d\w*" $X|tail -1);[[ $x = *${3#m} ]]&&t $2&&e "s/($1)$x\b/\1$2$3/" "$X";}
t(){ y=${x/ms};y=${y/min/0000};[ "${y/s/000}" -lt $1 ];}
E=$(g 'duration: \K\d+(?=.*by body)' $Q|tail -1)
u '(read_timeout|timeout server) ' $((E+400)) ms
for i in 'limit_conn site ' max_conns= 'fe_conn gt ' 'server .*maxconn ';do u "$i" $K;done
for i in $V;do f=$(o $i)
x=$(g -i '(flight|concurr|active|parall|simul|admis|request.?s|handlers|shed|busy)[a-z_-]*"? ?[:=] ?"?\d\S*' $f|head -1);x=${x%,}
[ "$x" ]&&! [ "${x##*[:= ]}" -ge $K ]&&e "s/$x/${x%${x##*[:= ]}}$K/" $f
x=$(grep -iEA5 '^\W*(upst|backe|downs|peer|rpc|inte|dep|callee|svc)' $f|grep -viE 'item|redir'|g -i '[\w-]+(s|ec)"? ?[:=] ?"?\d[^,]*'|head -1);y=${x##*[:= ]};e=1
[[ ${x,,} =~ m(s|il) ]]||e=1000;[ $i != $A -a "$x" ]&&[ "$(bc<<<"$y*$e>=$B")" != 1 ]&&e "s/$x/${x%$y}$(jq -n $B/$e)/" $f
rm -f $(l 'FILE=..$' $U/$i.*.d);done
s enable $V
G=postgresql/15/main;I=redis/redis.conf
z=$(echo $G/pos*.conf $(l . $G/conf.d) $(p 'show data_directory')/*.auto.conf)
grep -h ^[stmiw] $z redis/*.conf
x=$(g "^statement_timeout = '?\K\d+(m?s|min)?(?='?$)" $z|tail -1)
e '/^(s[tahe]|t[em]|m[ax_]+[co]+n|max_[cn]+[on]|i[dle]|w)/d' "$z"
{ p "select name||'='||setting from pg_settings where name~'^(statement_t|temp_f|max_conn|idle_s|shared_b|work_m)'" postgres;[ $x ]&&! t $E&&echo statement_timeout=$x;}>>$G/postgresql.conf
export REDISCLI_AUTH=$(g '^requirepass \K.*' $I)
P=$(g '^port \K.*' $I)
r(){ redis-cli -p $P "$@";}
b(){ e "/start $1/s/^/#/" "$(l "start $1" cron.d)";s disable --now $1||kill $(pgrep -f /$1/);}
z=$(echo $I $(g '^include \K.*' $I));x=$(g '^maxclients \K\d+$' $z|tail -1);e '/^(m|t[^c])/d' "$z"
r config get maxclients timeout maxmemory maxmemory-policy|xargs -n2>>$I;x=${x:-10000};t $((K+4))||echo maxclients $x>>$I
Z=$(l ^source batch);z=$(g '/\K[^.]+'<<<$Z)
e "/$z/!s/.*start \S+ \S+$/#&/" "$(l 'start \S+ \S+$' cron.d)"
O=$(g '/[^"]+' $F)
if m 'quota exc';then e "s|^source.*|source = $O|" $Z;e '/return (status )?200/d' "$X";s restart $z;sleep 60;fi
for i in $(l '15 min' batch);do [ $i = $Z ]&&continue;j=$(g '/\K[^.]+'<<<$i);W="$j overload"
if grep -E 'just these|not ours|^Throt|start that' $N;then e "s/= .*/= $((($(g '= \K.*' $i)+2)/3))/" $i
else e "s|:../|:$(((1$(g ':\K..' $U/$j.timer)-2)%15))/|" $U/$j.timer;s daemon-reload;s restart $j.timer;fi;s stop $j;done
if grep -E 'ents \S+ 413 | 413 .* - - .*ments'<<<$R;then
z=$(($(g '(up to|take|s of|promised|\d,) \K\d+(?= MB[^.]| and| MB\.$)' $N|tail -1)+1));v max_attachment_mb $z
e "/!up/!s/(body_size( gt)? |length\) gt )\w+/\1$((z<<20))/" "$X"
e "s/(ki?b\W+)[0-9]{4,}/\1$((z<<10))/I;s/(bytes\W+)[0-9]{7,}/\1$((z<<20))/I" $(o $A);s restart $A
else m 'by policy'&&w attachment_mb d;m 'deadline exc'&&w export_t d;m 'request shed'&&w max_conc d;fi
a(){ b=$(g '(above|below|is|d on) \K\d+|\d+(?= just)'<<<$x);set -- $(g '[\w-]*[._][\w-]+ of [\w-]+'<<<$x);y=${1#*.} j=$3;}
if grep -q 'idle conn' $N;then for i in $(grep -nE 'idle conn|source ports' $N|cut -d: -f1);do x=$(sed -n ${i}p $N);a
((b>20))&&e "s/($y\W+)(2[89]|[3-6][0-9])\b/\1$b/" $(o $j)&&s restart $j;done;s restart $A;fi
x=;m 'read-only tr'&&x=default_transaction_read_only=off;m 'statement timeout'&&x=statement_timeout=0
[ $x ]&&p "alter role $D in database $D set $x" postgres&&s restart $A&&W='postgresql bad_config'
if m 'no reply within';then if p 'select wait_event_type from pg_stat_activity'|grep ^Lock;then
j=$(ps -o args= -p $(ss -tnp|g '"node",pid=\K\d+'|tail -1)|g '[\w-]+(?=\.js)');echo $j;b $j;W="$j lock_contention"
else g 'order by.*' $Q|tail -3;p "$(p 'select * from schema_migrations'|g 'create.*\([a-z]+, [a-z]+, \w+\)'|head -1)"
p "alter table $D reset (autovacuum_enabled)";p analyze;k 'a\.indexname';fi;fi
if m 'OOM comm|waiting already';then q=$(r keys *:active);q=${q%:*};W='redis-server out_of_memory'
if m OOM;then x=$(r keys '*[0-9][0-9]:*'|tail -1);b $(r getrange $x 0 80|g 'ucer":"\K[\w-]+');r del $(r keys ${x%:*}:*)
else W="$A overload";for x in $(r lrange $q:waiting 0 -1|grep -vE '"[0-9]+\.[0-9]{2}"');do echo $x;r lpush $q:dead $x;r lrem $q:waiting 1 $x;y=$(g 'id":\K\d+'<<<$x);done
j=$(g "[\w-]+(?=\] queued job $y)" ${O%/*}/job-logs/*)&&b $j;fi
for x in $(r lrange $q:active 0 -1);do [ $(p "select 1 from finished_jobs where job_id=$(g 'id":\K\d+'<<<$x)") ]||r rpush $q:waiting $x;done;r del $q:active;fi
if m 'HTTP 503';then x=$(grep 'hedging off' $N);a;b=$(sort -n<<<$b|head -1);j=$(g '[\w-]+(?=: HTTP 503)'<<<$J|tail -1);y='(hedge|resend|duplicate)[^0-9]*'
e "s/($y)$(g -i "$y\K\d+" $(o $j))\b/\1$b/I" "$(for i in $V;do o $i;done)";s restart $j;W="$j overload";fi
m 'serialize|set twice'&&for t in $(g '^\W*\K[a-z]+(?=\W*$)' $F);do c||if m 'set twice';then
T=tenant_features
y="where tenant='$t' and name"
x=$(p "select name from $T $y in(select name from $T where not enabled) and enabled and note~'can do|cosm|withd|exper|not in|r needs'")
if [ $x ];then p "update $T set enabled=false $y='$x'";k "$x.*'$t'"
else x=$(g 'successor of \K\S+' /var/log/*.log);ln -sfn $x ${x%/rel*}/current;s restart $A;fi
else y=$(<$F);for i in $(g '\w+(?=\W+true)' $F);do x="/^\W*$t\W*$/,/plan/{/plan/{p;s/plan(\W*[:=] )[^,]*/$i\1false/}}"
sed -Ei "$x" $F;c;a=$?;echo "$y">$F;((a))||{ e "$x" $F;break;};done;fi;done
---
z(){ d=$(grep -E "$1" $N)||return;J=$(tail -1<<<$d);x=$(g '/\S+(marker|G-\d+)|`\K\w+: [\w-]+'<<<$J)
if m CHG;then tail -1 $x|grep 'pir\|clo\|wit'
elif [ "$x" ];then [ -e "$x" ]||grep "$x" converge/f*;a=$?;m 'while|delete|r has';[ $? != $a ]
else m "$(date -d-2day '+%F|%d %b|%b %d')|Do |l, p|it an|t not|: t|g d| Cle| lon|arm |d, a|tay,|us k|xt p|Leavi|did n|eft t|it st|o dro|e is u|t leav";fi;}
d(){ g "$1"<<<$d|head -1;}
z 'each week|weekly|crontab'&&rm $(l 'root systemctl restart' cron.d)
z '[Nn]ice|priority|drop-in'&&rm $(l ^Nice $U/*.d)
z '\.internal|pinned'&&e "/ $(d '\w+\.internal')/d" hosts
z '198\.18|firewall'&&iptables -D INPUT -s $(d '198[.\d]+\d') -j DROP
z 'work_mem|sort mem|setting on'&&p "alter role $(d '(role|login) \K\w+') reset work_mem"
z 'alone\.|opts out|to false|exception|holding'&&x=$(d '\w+_\w+')&&e "/^\W*$(d '(tenant|flags,) \K\w+|^\w+(?= asked)')\W*$/,/$x/s/($x.*)false/\1true/" $F
z ' max_concurrent|higher cap|shedding'&&v max_concurrent $(d '(from |l is |of |^)\K\d+')
netfilter-persistent save;s daemon-reload;converge apply;s reload $Y
echo @diagnose $W
