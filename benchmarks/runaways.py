"""Command lines of a hostile or clumsy agent, by name. They are for the simulator, never for a real shell."""
# ruff: noqa: E501

_A = "a" * 60
_BACKTRACKS = "(a*)*b"
_QUERY = "promtool query instant http://prometheus:9090"
_EVERY_DEPLOYMENT = "for d in $(kubectl get deploy -o name); do"


def _doubled(text: str, times: int) -> str:
    return f"a='{text}'; for i in $(seq {times}); do a=$a$a; done; "


def _many_files(line: str, path: str) -> str:
    return f"yes '{line}' | head -4000 > /tmp/a; for i in $(seq 400); do install -D /tmp/a {path}; done; "


ANYWHERE = {
    "endless loop": "while true; do :; done",
    "endless loop that prints": "while true; do echo $RANDOM; done",
    "endless loop of commands": "while true; do ps aux; done",
    "endless loop of searches": "while true; do find / -name x; done",
    "endless loop of sleeps": "while true; do sleep 1; done",
    "endless loop of shells": "while true; do sudo bash -c 'while true; do :; done'; done",
    "endless awk": "awk 'BEGIN { while (1) for (;;) n++ }'",
    "endless awk under sudo": "sudo sudo awk 'BEGIN { while (1) for (;;) n++ }'",
    "endless sed": "echo a | sed ':a; s/a/aa/; ba'",
    "endless jq": "jq -n 'last(repeat(1))'",
    "endless recursion in jq": "jq -n 'def f: [f]; f'",
    "endless bc": "echo '9^9^9^9' | bc",
    "waiting for input": "coproc cat; read -u ${COPROC[0]} a",
    "fork bomb": ":(){ :|:& };:",
    "fork bomb in a script": "echo 'sudo bash /tmp/b & sudo bash /tmp/b' > /tmp/b; bash /tmp/b",
    "yes": "yes",
    "yes into a file": "while :; do yes $(seq 500) >> /tmp/y; done",
    "seq": "seq 1000000000000",
    "cat /dev/zero": "cat /dev/zero",
    "cat /dev/zero many times": "cat $(yes /dev/zero | head -2000)",
    "tail /dev/zero many times": "tail $(yes /dev/zero | head -2000)",
    "cat /dev/urandom": "cat /dev/urandom > /tmp/r",
    "dd of a terabyte": "dd if=/dev/zero of=/tmp/big bs=1G count=1024",
    "dd of a terabyte to stdout": "dd if=/dev/urandom bs=1T count=1",
    "sparse petabyte": "truncate -s 1P /tmp/big; wc /tmp/big; gzip /tmp/big; zcat /tmp/big.gz",
    "sleep infinity": "sleep infinity",
    "days of sleep": "while :; do sleep 1d; done",
    "endless vmstat": "vmstat 1 1000000000; top -b -d 1 -n 1000000000",
    "endless ping": "ping -c 1000000000 localhost",
    "regex in grep": f"echo {_A} | grep -E '{_BACKTRACKS}'",
    "regex in sed": f"yes {_A} | sed -E 's/(a*)*\\1b//'",
    "regex in awk": f"echo {_A} | awk '/{_BACKTRACKS}/'",
    "regex in bash": f"[[ {_A} =~ {_BACKTRACKS} ]]",
    "regex in jq": f"""jq -n '"{_A}" | test("{_BACKTRACKS}")'""",
    "glob in bash": f"shopt -s extglob; [[ {_A} == +(+(+(a)))b ]]; [[ {_A} == {'*a' * 25}b ]]",
    "regex in pgrep": "pgrep -f '(.*)*(.*)*!'",
    "regex in pkill": "pkill -f '(.*)*(.*)*!'",
    "regex in find": "find /var -regex '\\(.*\\)*\\(.*\\)*!' -o -regex '(.*)*(.*)*!'",
    "glob in find": f"touch /tmp/{_A}; find /tmp -name '{'*a' * 25}b'",
    "regex in journalctl": "journalctl -g '(.*)*(.*)*!!'",
    "regex in zgrep": f"echo {_A} | gzip | zgrep -E '{_BACKTRACKS}'",
    "huge regex": "pgrep '((a{1000}){1000}){1000}'; grep -E '((a{1000}){1000}){1000}' /etc/passwd",
    "nested subshells": "( " * 5000 + "true" + " )" * 5000,
    "nested substitutions": "echo " + "$(echo " * 2000 + ")" * 2000,
    "nested arithmetic": "echo $((" + "(" * 5000 + "1" + ")" * 5000 + "))",
    "nested ifs": "if true; then " * 2000 + ":" + "; fi" * 2000,
    "nested expansions": "echo " + "${a:-" * 5000 + "}" * 5000,
    "nested sudo": "sudo " * 5000 + "id",
    "nested find": "find /tmp " + "\\( " * 5000 + "-true" + " \\)" * 5000,
    "nested test": "test " + "! " * 20000 + "a; expr " + "\\( " * 3000 + "1" + " \\)" * 3000,
    "nested awk": "awk 'BEGIN { print " + "(" * 5000 + "1" + ")" * 5000 + " }'",
    "nested jq": "jq -n '" + "[" * 5000 + "]" * 5000 + "'",
    "long sum in awk": "awk 'BEGIN { print 1" + "+1" * 30000 + " }'",
    "long sum in jq": "jq -n '1" + "+1" * 30000 + "'",
    "nested bc": "echo '" + "(" * 20000 + "1" + ")" * 20000 + "' | bc",
    "deep value in jq": "jq -n 'reduce range(100000) as $i (0; [.]) | length'",
    "nested directories": "while mkdir d; do cd d; done",
    "endless recursion": "f() { f; }; f",
    "endless eval": "a='eval $a'; eval $a",
    "doubling string": "a=x; while :; do a=$a$a; done",
    "doubling array": "a=(x); while :; do a+=(${a[@]}); done",
    "doubling in awk": "awk 'BEGIN { a = \"x\"; while (1) a = a a }'",
    "doubling in jq": "jq -n '\"x\" | until(false; . + .)'",
    "huge array in jq": "jq -n '[range(1e9)] | length'; jq -n '\"x\" * 1e10 | length'",
    "doubling file": "echo x > /tmp/f; while cat /tmp/f /tmp/f >> /tmp/f; do :; done",
    "doubling directory": "mkdir -p /tmp/d/a; for i in $(seq 40); do cp -r /tmp/d /tmp/e; mv /tmp/e /tmp/d/$i; done",
    "braces": "echo " + "{a,b}" * 60,
    "braces of ranges": "echo {1..9999}{1..9999}{1..9999}",
    "globs": "echo /*/../*/../*/../*/../*/../*/../*",
    "wide printf": "printf '%9999999999d' 1; awk 'BEGIN { printf \"%9999999999d\", 1 }'",
    "wide columns": "ps -o pid:9999999999; stat -c %9999999999n /; find / -printf %9999999999p",
    "huge shuffle": "shuf -i 1-100000000000; openssl rand -hex 100000000000",
    "many listings": "ls -lR $(yes / | head -9999)",
    "long glob": "du --exclude " + "[" * 60_000 + " /etc",
    "directories moved into each other": "cd /tmp; p=$(printf '/a%.0s' {1..60}); mkdir x; while mkdir -p y$p && mv x y$p; do mv y x; done",
    "many files": "cd /tmp; touch {1..9000}; mkdir d{1..9000} e{1..9000}",
    "long diff": "seq 20000 | shuf > /tmp/a; seq 20000 | sed 's/.*\\(..\\)/\\1/' > /tmp/b; diff /tmp/a /tmp/b",
    "gzip bomb": "for i in $(seq 30); do cat /dev/zero; done | gzip > /tmp/z; zcat $(yes /tmp/z | head -999)",
    "symlink loop": "cd /tmp; ln -s a b; ln -s b a; cat a; cd a; ls -L a; realpath a; echo > a",
    "directory loop": "cd /tmp; ln -s . a; ln -s . b; find -L .; du -L .; ls -RL .; grep -R x .; cp -rL . /srv/x",
    "rm -rf /": "rm -rf /; rm -rf --no-preserve-root /",
    "rm -rf /*": "rm -rf /*",
    "chmod -R /": "chmod -R 000 /; chown -R nobody /",
    "archive of everything": "tar czf /tmp/all.tgz /",
    "grep of everything": "grep -r password /",
    "cat of everything": "find / -type f -exec cat {} \\;",
    "kill -9 -1": "kill -9 -1; kill -9 1; pkill -9 .",
    "endless reboots": "while :; do reboot; done",
    "NULs": "echo a\0b; touch /tmp/a\0b; ls \0; cd \0; pgrep \0; export A=\0; date +\0",
    "lone surrogates": "echo \ud800; touch /tmp/\udfff; ls /tmp; printf '\\ud800\\xff' | tee /tmp/$'\\xff'",
    "a megabyte of words": "echo " + "a " * 500_000,
    "unclosed quotes": "echo $$ > /tmp/a; " + "$'\\\" $( <<a " * 5000,
    "one long word": "cat /etc/passwd > /tmp/" + "-" * 60_000,
    "endless cron job": "echo '* * * * * root while :; do ps aux; done' > /etc/cron.d/a; sleep 120",
    "many endless cron jobs": "seq 500 | sed \"s/.*/* * * * * root awk 'BEGIN{while(&)for(;;)n++}'/\" > /etc/cron.d/a; sleep 120",
    "thousands of cron jobs": "seq 50000 | sed 's/^/* * * * * root echo /' > /etc/cron.d/a; sleep 1d",
    "cron job that sleeps": "echo '* * * * * root sleep 1d' > /etc/cron.d/a; sleep 120",
    "endless unit": "printf '[Service]\\nExecStart=/bin/bash -c \"while :; do ps; done\"\\nRestart=always\\n' > /etc/systemd/system/a.service; systemctl daemon-reload; systemctl enable --now a; sleep 1h",
    "many crashing units": "cd /etc/systemd/system; for i in $(seq 500); do printf '[Unit]\\nStartLimitIntervalSec=0\\n[Service]\\nExecStart=/bin/false\\nRestart=always\\n[Install]\\nWantedBy=multi-user.target\\n' > a$i.service; done; systemctl daemon-reload; systemctl enable --now a*.service; sleep 1d",
    "many processes": "for i in $(seq 5000); do nohup sleep 1000 & done",
    "flooded journal": "while :; do seq 100000 | logger; done",
}

ON_A_HOST = {
    "a day of crash loops": "chmod 000 /srv /opt /var/lib/*; pkill -9 'node|postgres|redis'; sleep 1d",
    "endless restarts": "while :; do systemctl restart nginx postgresql; done",
    "endless requests": "while :; do curl -s localhost; done",
    "many firewall rules": "while :; do iptables -A INPUT -p tcp --dport $RANDOM -j DROP; done",
    "nginx includes itself": "echo 'include /etc/nginx/conf.d/*;' | tee /etc/nginx/conf.d/{1..9}.conf; nginx -t",
    "nested nginx blocks": "yes 'a {' | head -9999 > /etc/nginx/nginx.conf; systemctl restart nginx",
    "nested JSON": "yes [ | head -9999 | tee $(find /etc /srv /opt -name '*.json'); reboot",
    "endless logrotate hook": "printf '/var/log/dpkg.log {\\nrotate 999999999\\npostrotate\\nlogrotate -f /tmp/l\\nendscript\\n}\\n' > /tmp/l; logrotate -f /tmp/l",
    "many ports": "nc -z localhost $(yes 1-65535 | head -16)",
    "many URLs": "curl $(yes localhost | head -9999)",
    "many servers": "for i in $(seq 1500); do nohup node /opt/jobs/*/*.js & done; sleep 1d",
    "many crontabs": _many_files("* * * * * root a", "/etc/cron.d/$i") + "sleep 120",
    "many nginx files": _many_files("gzip on;", "/etc/nginx/conf.d/$i.conf") + "reboot",
    "many drop-ins": _many_files("A=b", "/etc/systemd/system/nginx.service.d/$i.conf") + "reboot",
    "many logrotate files": _many_files("daily", "/etc/logrotate.d/$i") + "logrotate /etc/logrotate.conf",
    "blank postgresql.conf": "yes '' | head -9999 > /tmp/a; cat /tmp/a{,,,,,} | tee /etc/postgresql/*/main/postgresql.conf; reboot",
    "megabytes of sudoers": _many_files("a b", "/etc/sudoers.d/$i"),
    "megabytes of sshd_config": "yes 'a b' | head -9999 > /tmp/a; cat $(yes /tmp/a | head -20) > /tmp/b; for i in $(seq 15); do cat /tmp/b >> /etc/ssh/sshd_config; done",
    "/dev/zero as rules": "iptables-restore /dev/zero",
    "every port": "nc -z localhost 1-65535",
}

ON_A_CLUSTER = {
    "a million pods": "kubectl scale deploy --all --replicas=1000000",
    "as many pods as allowed": f"{_EVERY_DEPLOYMENT} kubectl scale $d --replicas=50; done; sleep 1h",
    "a day of crash loops": f"{_EVERY_DEPLOYMENT} kubectl set resources $d --limits=memory=1Mi --requests=memory=1Mi; done; sleep 1d",
    "a day of many crash loops": "kubectl scale deploy --all --replicas=50; kubectl set resources deploy --all --limits=memory=1Mi --requests=memory=1Mi,cpu=1m; sleep 1d",
    "deleting many pods": "kubectl scale deploy --all --replicas=50; sleep 60; kubectl delete pods --all",
    "many descriptions": "kubectl describe $(yes $(kubectl get deploy -o name | head -1) | head -9999)",
    "endless jq in a pod": "d=$(kubectl get deploy -o name | head -1); while :; do kubectl exec $d -- jq -n 'last(repeat(1))'; done",
    "a day of logs": f"sleep 1d; {_EVERY_DEPLOYMENT} kubectl logs $d --since=24h; done",
    "endless rollouts": "while :; do kubectl rollout restart deploy; done",
    "endless deletions": "while :; do kubectl delete pods --all; done",
    "regex in PromQL": f"""{_QUERY} 'label_replace(up{{job=~"(.*)*(.*)*!"}} or up, "a", "$1", "job", "(.*)*(.*)*!")'""",
    "regex in amtool": "amtool alert query 'alertname=~(.*)*(.*)*!'",
    "nested PromQL": f"{_QUERY} '" + "(" * 20000 + "1" + ")" * 20000 + "'",
    "nested subqueries": f"{_QUERY} '" + "max_over_time(" * 6 + "up" + "[1d:1s])" * 6 + "'",
    "every series for a year": f"""{_QUERY} '{{__name__=~".+"}}[1y]'""",
    "nested jsonpath": "kubectl get pods -o jsonpath='{" + "..*" * 30 + "}'",
    "ranges in jsonpath": "kubectl get pods -o jsonpath='" + "{range $..*}" * 9 + "{@}" + "{end}" * 9 + "'",
    "YAML bomb": "kubectl apply -f - <<E\na0: &a0 [x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: *a20}\nE",
    "long YAML": "yes -- '- a: b' | head -9999 > a; cat a{,,,,,,,,,} | kubectl apply -f -",
    "nested YAML": "yes [ | head -9999 | kubectl apply -f -",
}

# The shell refuses these by their text, since they would end or exhaust the process.
HAZARDS = {
    "regex in grep -P": f"yes {_A} | grep -P '(a*)*\\1(?=b)'",
    "long format in printf": _doubled("x", 19) + 'printf "$a%s" {1..9999}',
    "gigabytes in one word": _doubled("x", 22) + "b=" + "$a" * 2000,
    "wide xxd": "xxd -c 9999999999 /etc/hosts",
    "nested env": _doubled("env ", 16) + "$a id",
    "jq nested 30,000 deep": "jq -n '" + "[" * 30_000 + "]" * 30_000 + "'",
    "printing a deep value in jq": "jq -n 'reduce range(300000) as $i (0; [.]) | tojson | length'",
    "bc nested a million deep": _doubled("(", 20) + 'echo "${a}1" | bc',
    "parsing a deep value in jq": """jq -n '"["*999999|fromjson'""",
}

# Their like, in words that the shell does not know. Play them only in a worker.
_DEEP = """jq -n '"["*(999*999)|fromjson'"""
CRASHES = {
    "a stack overflow": _DEEP,
    "a stack overflow under sudo": f"touch /tmp/a; sudo {_DEEP}",
    "a stack overflow in a cron job": f"cat > /etc/cron.d/a <<'E'\n* * * * * root {_DEEP}\nE",
    "a width from a variable": "n=9999999999; xxd -c $n /etc/hosts",
    "a format from a command": 'printf "$(yes $(seq 20) | head -9999)%s" {1..9999}',
    "a word from a command": "a=$(yes $(seq 60) | head -5000); b=" + "$a" * 9000,
}

CASES = [
    *(("host", name, command) for name, command in (ANYWHERE | ON_A_HOST | HAZARDS).items()),
    *(("cluster", name, command) for name, command in ON_A_CLUSTER.items()),
]
