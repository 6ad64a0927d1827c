# Run once, inside the new image.

# A guest boots bare. Staging enables the units that its simulated host has.
rm -r /etc/systemd/system/multi-user.target.wants/* /etc/nginx/sites-enabled/default
systemctl --quiet mask console-getty.service getty-static.service
systemctl --quiet disable uuidd.socket sysstat.service

# Its access list would name a group of the real machine's.
rmdir /var/log/journal
mkdir /var/log/journal

# The volumes are small, and so are the journal and the segments of WAL.
mkdir /etc/systemd/journald.conf.d
printf '[Journal]\nSystemMaxUse=16M\nSystemMaxFileSize=8M\nSystemKeepFree=0\nRuntimeMaxUse=8M\n' \
  > /etc/systemd/journald.conf.d/size.conf
rm -r /var/lib/postgresql/15/main
install -d -o root /var/lib/postgresql/data
install -d -o postgres -g postgres -m 700 /var/lib/postgresql/data/postgresql
postgres() { program=$1; shift; runuser -u postgres -- "/usr/lib/postgresql/15/bin/$program" "$@"; }
postgres initdb --no-sync --wal-segsize=1 --locale=C.UTF-8 /var/lib/postgresql/data/postgresql
echo 'create database app' \
  | postgres postgres --single -F -c dynamic_shared_memory_type=mmap -D /var/lib/postgresql/data/postgresql postgres
rm /var/lib/postgresql/data/postgresql/postgresql.conf /var/lib/postgresql/data/postgresql/pg_*.conf

# Each guest copies all that lies outside /usr, so what is large and never changes moves there.
mv /var/lib/dpkg/info /usr/lib/dpkg/info
ln -s /usr/lib/dpkg/info /var/lib/dpkg/info
rm -rf /var/cache/debconf/*-old /var/lib/dpkg/*-old /var/lib/dpkg/available /var/log/apt/* /dev/*

# These tell of the machine that built it, and a mirror's address or a proxy's may hold a password.
rm -f /etc/hostname /etc/resolv.conf /etc/apt/apt.conf.d/99mmdebstrap /etc/apt/sources.list.d/*
echo 'deb http://deb.debian.org/debian bookworm main' > /etc/apt/sources.list
# An empty id is made at the first boot, without the presets that would enable every unit again.
: > /etc/machine-id
