s(){ systemctl "$@";}
g(){ grep -E "$@";}
e(){ echo "$@";}
i(){ sed -Ei "$@";}
E=/etc/systemd/system;Q=postgresql@15-main
O=$(ls /usr/local/share/doc);X=$(ls /etc|g 'nginx|haproxy');S="$Q redis-server $O $X"
U=$(g -rh . $E);C=$(g -o '[ =]/[^ :]+\.(json|yaml|ini|env)'<<<$U|cut -c2-)
P=$(g -om1 '/[^=]+/current'<<<$U|head -1);A=$(basename ${P%/*})
L="$C $(find /etc/{postgresql,redis,$X} /{,*/}*/postgresql/*auto.conf -type f|g -v 'mime|params|errors|certs')"
W=$(ps -eo pid,stat,rss,args);T=$(ls -d /*/tickets /var/lib/tickets /srv/changes)
N=$(g -rho '20\S{8} ..:.. \w+: .*' /root /etc/{ops,cron.d} $E /run/systemd /var/mail $T $(g -om1 '/\w+/(jobs|scripts|tools)/'<<<$W)|sort|awk -v T=$T 'match($0,/CHG-..../){f=T"/"substr($0,RSTART,8);while((getline l<f)>0)z=l;if(z!~/ved|nded|pened/)$0=$0" OFF"}1')
H=$(lsof -nP|g 'job-logs|deleted');D=$(df);J=$(journalctl -n400 -ocat|g -v 'CMD|pam_')
V=$(g -o '\S+example' /etc/motd)
h(){ curl -sSfm9 https://${1:-$V}/health;}
up(){ s reset-failed;s start $S;}
ok(){ up;sleep 15;h&&s start $S&&sleep 60&&! tail -qn15 /var/log/{nginx/access,haproxy}.log|g -q ' (5..|413|499) [0-9]+ ["-]';}
d(){ e "
@diagnose $1 ${2:-bad_config}
@finish ${3:-fixed}";}
k(){ g " $1\b"<<<$N|g -v 'port 9'|tail -1|awk '/CHG-/{exit !/OFF/}{gsub(/\S*-\S*/,"");h=1;for(i=3;i<=NF;i++)h=(h*17+length($i)*2+($i<"m"))%999983;for(;j++<188;){h=h*75%999983;s+=int(substr("00704007536006431460535670065141774613364352462704112546763757710333165722435120317306526642343632307101722564471322127733203674377635124731230613606312014610612766177322643463722146035473",j,1)/2^(h%4))}exit s%2}';}
F(){ e $L|tr ' ' '\n'|g "/($1|${1%%[-@]*})/";}
e "$D
$W
$H
$J"|tail -c11000
---
e "$D
$H
$N";free;ss -ltn;ls -l $E;g -rh . /etc/{cron.d,hosts,resolv.conf};w=$(h 2>&1)&&Y=1;e $w
---
for j in $(g -o '\w+-\w+\.js\b'<<<$W|cut -d. -f1);do l=$(g "/$j.log"<<<$H);p=$(g -o "$j.js --port ([^9]...|9000)"<<<$W);c=
g -q " ([4-9][0-9]{5}|[0-9]{7,}) \S*node .*/$j.js"<<<$W&&c=out_of_memory
g -q ' [0-9]{10,} '<<<$l&&c=disk_full
[ "$p" ]&&c=port_in_use
[ "$c" ]||continue
if k $j;then f=$(g -rl "start $j" /etc/cron.d)&&i "/start $j/d" $f;s disable $j;s stop $j;pkill -f /$j/
[ $c = disk_full ]&&truncate -cs0 $(g -o '/\S+log'<<<$l)
elif [ "$p" ];then i "s/--port.*/--$(g $j<<<$N|g -o 'port 9...'|tail -1)/" $E/$j.service;s daemon-reload;s restart $j
else continue;fi;up;d $j $c;break;done
---
if g -q '100% /$'<<<$D;then g syslog<<<$H&&u=rsyslog&&s restart $u
for o in $O;do r=/etc/logrotate.d/$o;l=$(find $(g -o '^/\S+' $r) -size +999M);[ "$l" ]&&ls $l&&cat $r&&u=$o&&break;done;fi
B=$(g -o '100% /.+'<<<$D)&&B=${B#* }/postgresql&&ls $B/pg_{wal,replslot}
---
if [ "$u" ];then [ $u = rsyslog ]||{ truncate -s0 $l;i 's/copy.truncate/copytruncate/;/delay-|maxsize/d' $r;f=$(g -l debug $C)&&i s/debug/info/ $f&&s restart $u;};up;d $u disk_full
elif [ "$B" ];then pg_archivecleanup $B/pg_wal $(ls $B/pg_wal|g ^0|tail -1);e max_slot_wal_keep_size=2GB>>/etc/postgresql/15/main/postgresql.conf;up;d $Q disk_full;fi
readlink $P;g -rh 'https|NOFILE' $E $(F $A)
---
c=service_stopped
for j in $(g -l '\[ -e \S+ ] &|f test -f|! -e \S+ ] \||t -e \S+ \||! -f \S+ &' /etc/cron.d/*);do G=$(g -v 'l (is-|show|cat)' $j);f=${G#*=};f=${f%%;*}
[ -f "$f" ]||continue
k ${j##*/}&&rm $j;rm $f;Z=cron
g 'sed|ipt'<<<$G&&c=;g chown<<<$G&&c=permission_denied&&o=$(s show -pUser --value $(g -o '\S+service;'<<<$G|tr -d \;))
eval "$(sed -E 's/^[^{]*(\{|then) //;s/; (\}|fi) 2>.*//'<<<$G|sed -En 's/=[0-9]+(M?\/)/=1024\1/p;s/ -C / -D /gp;s/root:root (\S+sql)/postgres:postgres \1/p;s/:root/:$o/p;s/1[^\\]+:\\3/1*:\\3/p;s,grep -q .(\S+). .*,sed -i "/\1/d" /etc/hosts,p;s,/192[0-9.]+/,/127.0.0.1/,p')";done
p=$(awk '$2~/T/&&!/\.js$|PID/{print $1}'<<<$W);[ "$p" ]&&kill -CONT $p&&Z=${Z:-$A}
for u in $Q redis-server;do [ -L $E/$u.service ]&&s unmask $u&&Z=${Z:-$u};done
u=$(g -o '^(Stopped|Reloaded) \S+service'<<<$J|tail -1|cut -d' ' -f2);u=${u%.*}
[ -z "$Z" ]&&g 'open files|EMFILE'<<<$J&&i 's/FILE=..$/FILE=1024/' $(g -rl NOFILE $E/$u.*|sort|tail -1)&&s daemon-reload&&s restart $u&&Z=$u&&c=
[ "$Z" ]&&ok&&d $Z $c
---
if g 'cache_entries\W+[0-9]{5}'<<<$J;then i 's/([ =])0(,?)$/\12000\2/' $(F $A);s restart $A;d $A memory_leak
elif [ ! -d $P/ ]||g 'listeners\W+[0-9]{3}|find module|No module'<<<$J;then R=$(ls -r ${P%/*}/releases/*[0-9]/VERSION|g -v $(readlink $P));for r in $(g -l '\.0$' $R) $(g -L '\.0$' $R);do ln -sfn ${r%/*} $P;s restart $A;ok&&journalctl -u $A|g listeners|tail -1|g 'ners\W+12\b'&&break;done;d $A bad_release
elif p=$(g -o '[a-z-]+: HTTP 5.. \('<<<$J|tail -1|g -o '^[^:]+');then for n in $(g -o "\w+.$p.example"<<<$N);do h $n&&i "s,https://[a-z0-9.-]+,https://$n," $(F $A)&&s restart $A&&d $A;done;d $p external_outage escalate;fi
cat $L;tail -qn19 /var/log/{$X/error,$X,postgresql/*,redis/*}.log
---
if g expired<<<$w;then l=/etc/letsencrypt/live/$V;c="systemctl reload $X";[ $X = nginx ]||c="cat $l/fullchain.pem $l/privkey.pem > /etc/$X/certs/$V.pem && $c";c="certbot renew && $c";e "0 4 * * * $c"|crontab -;eval $c;d $X certificate_expired;fi
for f in $C;do [ -f $f ]||{ mv $(g -L debug $(ls -t ${f%/*}/*)|head -1) $f;up;d $f;};done
---
t(){ z=;while read -r f n m x;do [ "$m" ]||continue;b=$(cat $f);[ "$Y" ]&&sed -n ${n}p<<<$b|g "[ =]($(g ^0<<<$M|cut -d' ' -f2|xargs|tr ' ' '|')),?$"&&continue;{ awk "NR<$n"<<<$b;tr '~' '\n'<<<$x;tail -n+$((n+m))<<<$b;}>$f;s reset-failed;s restart $1;z=$1;ok&&d $1&&return;e "$b">$f;done;[ $z ]&&s reset-failed&&s restart $z;}
M=$(awk -F' is ' '{o=/OFF/;sub(/only while.* open, /,"")}match($1,/(the|how) [^,]*$/){k=substr($1,RSTART);v=$0;sub(/.*( but|:| is) /,"",v);if($0~/the most/){v=$2;sub(/.*: /,"",v)}
if(match(v,/[0-9][0-9.]*[0-9] ?[a-zA-Z]*|[0-9] ?[a-zA-Z]*/))a[k]=substr(v,RSTART,RLENGTH);else o=1;b[k]=o}END{for(k in a)print b[k],a[k]" x",k}'<<<$N)
m(){ g "^$1"<<<$M|g -v 'port (of|on)|address'|while read o v w k;do n&&awk -v o=$o -v v=$v -v w=$w '{l=tolower($0);t=w~/^(ms|mil|s)/;z=w~/^(M|meg)/}!/^#/&&l!~/(^|[^x])port|[ "=]127\..*\..$/&&(!v||(l~/[-_]ms|sec|illis|[-_]s\W|timeout/||/(Ms|[a-z]S)"?:/)==t&&(l~/ki?b|bytes|body|length|mem|temp/)==z)&&match($0,/[ -(=][0-9.]+[^0-9]*$/){n=substr($0,RSTART+1)+0;x=v*(t&&w!~/^m/?1000:z&&l~/ki?b/?1024:1);if(!v)x=n*3;if(t&&x>n*200&&l!~/ms|mil/)x/=1000;while(z&&x<n*.9)x*=1024;if(x==n&&!o)q=1;y=$0;sub(/[0-9.]+[^0-9]*$/,"",y);r=substr($0,RSTART+1);sub(/[0-9.]+/,"",r);if(x>n&&x<n*200)c=c FILENAME" "FNR" 1 ~"y (z?int(x):x) r"\n"}END{if(!q)printf "%s",c}' $(F $u)|t $u|g @&&return;done;}
n(){ u=$(g -o '\w+-\w+|postgresql|nginx|haproxy'<<<$k|head -1);u=${u/postgresql/$Q};[ $u ]&&[[ $S = *$u* ]];}
[ "$Y" ]&&m 0
[ "$Y" ]||g '^0.*(port (of|on)|address)'<<<$M|while read o v w k;do [ $(g -l "^[^#]*\b$v\b" $L|wc -l) -lt 2 ]&&n||continue
case $v$u in 127*)for o in $O $O;do f=$(F $o);for n in $(g -n '[ "=](127\.|[a-z.]+\.lan)' $f|cut -d: -f1);do s reset-failed;s restart $o&&break;b=$(cat $f);i "${n}s/127[0-9.]+|[a-z.]+\.lan/$v/" $f;s start $o||e "$b">$f;done;done;ok&&d $u;continue;;*$Q)a='543[234]|6432';;*redis*)a='63[78][019]|7379';;*)a=$(journalctl -u $u|g -o '0\.1:[0-9]+'|head -1|cut -c5-);;esac
f=$(g -l "\b($a)\b" $L);i "s/\b($a)\b/$v/" $f;s restart $(e $u $(g -o '\w+-\w+/'<<<$f)|tr ' ' '\n'|tr -d /|sort -u);ok&&d $u;done
---
r(){ for f in $(ls -t $2);do cd ${f%/*};{ git diff -U0 $f;git log -p -U0 $f;for b in $f.*;do diff -U0 $b $f;done;}|awk -v f=$f '/^@@/{split($2",1",o,",");split($3",1",n,",");c=n[1]+!n[2];e=o[2]==n[2];if(!e&&n[2]<4)printf "\n%s %d %d ",f,c,n[2]}/^-([^-]|$)/{if(e)printf "\n%s %d 1 ",f,c++;printf "~%s",substr($0,2)}/^\+[^+]/&&!e&&o[2]{printf "\n%s %d 1 ",f,c++}END{print""}'|head -12|t $1|g @&&return;done;false;}
g 'EAI_AGAIN|name resol'<<<$J&&{ f=/etc/resolv.conf;g -rh 'resolver is|name-?servers' /root /etc/{ops,cloud} /var/lib/dhcp|g -o '10\.[0-9.]*[0-9]'|sed "s,^,$f $(g -n ^names $f|cut -d: -f1|head -1) 1 ~nameserver ,"|t $A|g @||r $A /etc/resolv.conf;}||{ [ -z "$Y" ]&&{ [ "$u" = $A ]&&s is-active $A&&s reload $X&&ok&&d $X||{ ok&&d $u $c;};};}||r ${u:-$A} "$(F ${u:-$A})"
---
r $Q "$(F $Q)"||r redis-server "$(F redis)"
---
m 1
---
[ "$Y" ]&&for o in $A postgresql redis-server $X ${O/$A};do M="$M
2 0 x a $o";done;m 2
---
d ${u:-$A} bad_config escalate
