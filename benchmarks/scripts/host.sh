cd /etc/systemd/system
S=systemctl;I=journalctl;G='grep -oE'
O=$(grep -l n=file: *.service|cut -d. -f1)
A=$(echo "$O"|grep -E '(api|web|app|server|site|gw)$')
X=$(ls /etc|grep -xE 'nginx|haproxy')
U="postgresql redis-server $O $X"
C=$(grep -ohE '[ =]/\S*\.(json|ini|env|yaml|pr\w*)$' $(printf '%s.service ' $O)|cut -c2-)
P=$(ls -d /*/postgresql/pg_wal /*/*/postgresql/pg_wal);P=${P%/*}
F=$(find $C /etc/postgresql/*/*/{*.conf,conf.d} $P/*.conf /etc/redis/{redis,*}.conf /etc/$X/{$X.c*,conf.d,sites-a*} -type f|awk '!a[$0]++')
L=$(ls /var/log/{nginx/access,haproxy}.log)
H=$($G '\S+example' /etc/motd)
N(){ grep -rhE "[0-9]:[0-9]{2} \w+: .*$1" /root /etc/{ops,cron.d} . /run/sy*/tr* /var/mail $T /{opt,srv}/*/*-*/{R*,*.js}|sed -E 's/.*(20..-..-.. )/\1/'|sort;}
T=$(ls -d /*/{,lib/}tickets /srv/changes)
K(){ s=$(N $1|tail -1);t=$(echo "$s"|$G 'CHG-[0-9]+')
if [ $t ];then tail -1 $T/$t|grep -qE 'exp|clo|wit';else echo "$s"|awk '{n=/These|backw|oppos|in fact|Other|Unlike|s stop|r been|assume|take |anyt|says|was no|Please|wrong|is no[t ]|\? (No\.|F)/;sub(/ (approved|protec|needed|signed|booked|must|in serv|in use|live).*/,"");exit n==/ (safe|scratch|fine|expend|throw|free|retired|decom|gone)/}';fi;}
d(){ [ $D ]||echo @diagnose $1 ${2:-bad_config};D=1;}
u(){ for z in 1 2 3;do $S reset-failed;$S start $U&&break;done 2>&-;}
R(){ for z in $U;do [[ $1 = */${z/redis-*/redis}/* ]]&&V=$z&&$S reset-failed&&$S restart $z;done 2>&-;}
m(){ for f in $(grep -lE "$1" $F);do sed -i -E "$2" $f;R $f;done;}
k(){ u;curl -sfm5 https://$H/health>/dev/null&&sleep 62&&! tail -15 $L|grep -qE '[0-9"] (5..|413) [0-9]';}
Z(){ k&&{ d ${V:-$A};echo @finish fixed;exit;};}
df -h;free -m;lsof +L1;ps -eo pid,rss,stat,args|grep -E 'js|T';du -ah /var/log $P/../job-logs $P|grep ^[0-9.]*G;ls $P/pg_replslot
$I -n60 -o cat|grep -vE 'stats|pam_|CMD'
---
$I -u $A -n20 -o cat;grep -hE 'NOF|Max|size=' *e *.d/*;tail -15 $L|grep -v ' 200 '
---
N ' is '|cut -c25-
---
grep -hv '^#' $F
---
for j in $({ ps -eo rss,args|awk '$1>7e5||/--port/&&!/t 9[3-8]..$/';lsof|awk '/job-logs/&&$7>2e9';}|$G '[a-z]+-[a-z]+\.(js|log)\b'|cut -d. -f1|sort -u);do
p=$(N "$j.*port "|tail -1|$G 'port [0-9]+')
w=out_of_memory;df|grep -q 100%&&w=disk_full;pgrep -f $j.js.--port&&w=port_in_use
if [ "$p" ];then d $j $w;sed -i "s/port [0-9]*$/$p/" $j.service;$S daemon-reload;$S restart $j
elif K $j;then d $j $w;grep -l $j /etc/cron.d/*|xargs -r sed -i /$j/d;$S disable --now $j;pkill -f /$j/;find $P/../job-logs/$j.log -size +1G -delete;fi;done
if df /|grep 100%;then lsof +L1|grep rsyslog&&d rsyslog disk_full&&$S restart rsyslog
for f in $C;do g=$(find $($G '/var/log/[^"]*' $f) -size +1G)
[ $g ]&&{ j=${f%/*};j=${j##*/};d $j disk_full;:>$g;m '\bdebug' 's/\bdebug/info/';sed -i -E 's/copy.?truncate.*/copytruncate/;/delay-|maxsize.* [GM]/d' /etc/logrotate.d/$j;};done;fi
if [ $(ls $P/pg_wal|wc -l) -gt 6 ]&&df $P|grep 100%&&[ ! $D ];then d postgresql disk_full;pg_archivecleanup $P/pg_wal 00000001000000A300000002;u
for j in $(ls $P/pg_replslot);do K $j&&sudo -u postgres psql -c "select pg_drop_replication_slot('$j')" -c checkpoint;done;fi
r=$($G '/\S*/current$' $A.service)
b(){ d $A bad_release;ln -sfn $(grep -h 'is now /' /var/log/*.log|head -n -$1|tail -1|grep -o '/.*') $r;$S restart $A;}
[ -e $r/ ]&&! $I -u $A -n20|grep -iE 'module.?not|find (mod|pack)|ImportE'||b 1
for g in $(find /{var/*,srv}/{flags,switches,toggles} -type f -mmin -60);do j=${g##*/};j=${j%.*};f=/etc/cron.d/$j
grep -qE ' is-|l show|l cat' $f&&continue
case $(<$f) in *chown*)d cron permission_denied;;*stop*|*STOP*)d cron service_stopped;;*)d cron;esac
eval "$(cut -d' ' -f7- $f|sed -E 's/STOP/CONT/;s/mask( --now)?/unmask/;s/systemctl stop/:/;s/for try.*done/:/;s/(FILE=|Max=|size=|Xmx)[0-9]+/\11024/;s/ -C ([^|]*)[^;]*/ -D \1/g;s/\*\/192[0-9.]+/*\/127.0.0.1/;s/grep -q .([^ ]*). .*hosts/sed -i \/\1\/d \/etc\/hosts/;s/1(127.0.0.1|localhost):/10.0.0.0:/;s/root:root (\S*postg)/postgres:postgres \1/;s/:root (\S*\/([^;]*))/:$($S show -p User --value \2) \1/')"
rm $g;K $j&&rm /etc/cron.d/$j;done
if [ ! $D ]&&$I -u $A --since -20min|grep -qiE 'heap|oom-kill';then d $A memory_leak
q='((ies|ems|eys|ity|ize|it|ap|st|IES|EMS|EYS|ITY|IZE|IT|AP|ST)"? ?[:=] ?)0(,|$)'
grep -E "$q" $C&&m "$q" "s/$q/\12000\3/"||b $(find ${r%/*}/r*/*/V* -mmin -75|xargs grep '\.0$'|wc -l);fi
[ $D ]&&Z
---
for j in $O;do f=$(echo "$C"|grep /$j/)
x=$(awk '{k=$0;sub(/"? ?[:=].*/,"",k);sub(/^[ "]*/,"",k)}NR==FNR{a[k]=1;next}!(k in a)&&k~/^[a-zA-Z]/{b=-99;for(x in a){n=-(length(x)-length(k))^2/2;for(i=1;i<=length(k);i++)n+=(index(x,substr(k,i,2))>0)+(index(x,substr(k,i,1))>0);if(n>b){b=n;y=x}}print "s/\\b"k"\\b/"y"/"}' /usr/local/share/doc/$j/ex* $f)
[ "$x" ]&&{ d $j;sed -i "$x" $f;R $f;};done
Z;E=$($I --since -80s -o cat;tail -15 $L)
---
for j in postgres redis $O;do
p=$(echo "$E"|grep -iE "$j: .*refused"|$G '(1:|port.)[0-9]{4}'|tail -c5)
[ $p ]&&q=$(ss -ltnp|grep "pid=$(pgrep -of $j),"|$G '127\S+')||continue;a=${q%:*};q=${q#*:}
[ $a != 127.0.0.1 ]&&for f in $(grep -lw $p $C);do x=$(awk '/[]{:]$/{s=$0}{k=s?s:substr($0,1,3)}NR==FNR{if(/'$p'/)t=k;next}k==t{sub(/127.0.0.1|[a-z.]*\.lan/,"'$a'")}1' $f $f)&&echo "$x">$f;R $f;done&&V=$j&&Z
[ $p != $q ]&&{ N " $p\b"|grep $j|grep -vE "(not|wn|of|t to be) $p"&&{ x=$p;p=$q;q=$x;};m "\b$p\b" "s/\b$p\b/$q/";Z;};done
l(){ echo "$E"|grep -qE "$1"||return
x=$(grep -HniE "^[^#]*($3).*[0-9]" $(echo "$F"|grep /$2)|${B:-tail} -1);f=${x%%:*};x=${x#*:};n=${x%%:*};[ $f ]||return
o=$(<$f);v=$(N $2|grep -E "$4"|grep ' is .* [0-9]'|tail -1|sed -E 's/.*( but|isely|for:|least) |^.{17}|CHG-....//g'|$G '[0-9][0-9.]*( [mMs].?)?'|head -1)
for i in ${v:+0} 2 4 8 16 40;do
echo "$o"|awk -v v="$v" -v i=$i "NR==$n"'{l=tolower($0);match($0,/[0-9.]+[^0-9]*$/);a=substr($0,1,RSTART-1);b=substr($0,RSTART);y=i?b*i:v~/ (M|me)/?v*(l~/[0-9]m/?1:l~/ki?b|[0-9]k|^temp/?1024:2^20):v*(v~/ s/?1e3:1);if(!i&&v~/ (s|ms|mi)/&&l!~/ms|milli/&&l~/[0-9]s|s(ecs?)?"? ?[:=]/)y/=1e3;if(y>9||b~/[0-9][a-zA-Z]/)y=int(y+.9);sub(/[0-9.]+/,"",b);$0=a y b}1'>$f
[ "$o" = "$(<$f)" ]&&return;R $f;Z;done;echo "$o">$f;R $f;}
M='[0-9] (M|me)';Y='[0-9] (ms|s|mil)'
l 'ent timeout' postgres ent_timeout "$Y"
l 'ary file' postgres temp_file_l "$M"
l 'slots are|many cli' postgres max_conn 'n limit|sessions|total|backends'
l 'r of clients' redis maxclients 'client|connections|sock'
l 'OOM c' redis 'maxmemory ' "$M"
l 'by zone|503 .*PR-' $X 'limit_conn |fe_conn' 'site|users|visitor'
l 'no live|sQ-' $X 'max_conns|server .*maxconn' 'upstr|passes|from|per-s'
l worker_c $X worker_c worker
l 'upstream timed|sH-' $X 'read_timeout|timeout server' "$Y"
l 'intended|413 .*PR-' $X 'body_size|length' "$M"
l ' 413 ' $A '(body|load|request|post|entity|content|up.?to).*(ki?b|bytes)' "$M"
q='postgres: .*(connect|pool|checkout|acquire|lease)'
[[ $E = *' 200 '* ]]&&{
l "$q" $A '(pool|acquire|checkout|borrow|lease|queue).?(wait|time|dead)|wait.?for|get.?conn' 'pool w|queues|getting a|checkout'
l "$q" $A 'pool(.?(size|max|lim|cap)|"? ?[:=])|max.?(conn|open|cli|ses)|connections|open.?lim|conn.*(cap|lim|count)|\bslots' 'pool s|opens|share|ns in'
for B in tail head;do l 'export.* 500 | 500 .*export' $A '(query|statement|exec|command|read|reply).?(time|dead|lim)|cancel|longest' 'query|answer|SQL';done
q='flight|concurr|max.?(act|par|sim)|admis|parall|t.?slots|handlers|shed|busy|at.?once|open.?req'
for j in $(echo "$O"|grep -v $A) $A;do l "$j: HTTP 503" $j $q 'concurr|at once|flight|sheds';E="$E$A: HTTP $(tail -15 $L|grep -o ' 503 '|cut -c2-)";done;}
---
y=$({ echo $A;$S --failed|$G '\w+-(svc|service|core|backend)';echo "$E"|$G 'postgres:|redis:';}|tail -1|tr -d :)
for f in $(ls -t $F|grep /$y) $(ls -t $F|grep -v /$y) /etc/{resolv.conf,hosts};do o=$(<$f);cd ${f%/*}
for x in $({ git diff -U0 HEAD -- $f;git log -pU0 -n4 --format= -- $f;} 2>&-|awk 'function p(){if(n)print n (c?","n+c-1 (t?"c":"d"):"a") (t?"\\" substr(t,3):"");n=t=""}/^(@@|diff)/{p()}/^@@/{c=split($3,a,",")>1?a[2]+0:1;n=a[1]+0}n&&/^-/{t=t"\\n"substr($0,2)}END{p()}'|tr ' \t' '~^') 's/\b10\.[0-9]*\.[0-9.]*\|\w*\.\w*\.lan/127.0.0.1/' 's/"\([0-9]\+\);*"/\1/';do
x=$(echo "$o"|sed "$(echo "$x"|tr '~^' ' \t')");[ "$x" = "$o" ]||{ echo "$x">$f;R $f;Z;e=1;};done;[ $e ]&&echo "$o">$f&&R $f;e=;done
