# Process 1 of new pid, mount and network namespaces. When it ends, the kernel ends the guest and frees its
# mounts and loop devices. It ends when its standard input does, which the launcher holds.
# This network namespace is all that a guest can reach, and it has no way out.

mount -t tmpfs -o mode=700 tmpfs /run
mkdir /run/volume /run/data /run/image
mount --bind -o ro "$IMAGE" /run/image
# nspawn shows this file to the guest.
cp /run/image/usr/lib/os-release /run
mount --bind /run/os-release /etc/os-release

volume() { # the descriptor of an unnamed file, where to mount it, and mke2fs's options
  file=/proc/1/fd/$1 place=$2
  shift 2
  mke2fs -q -t ext4 -b 4096 -O ^has_journal,^resize_inode -E nodiscard "$@" "$file"
  mount -t ext4 -o "loop,nodev,nobarrier,noinit_itable,resgid=$FIRST_UID" "$file" "$place"
}
volume "$ROOT_FILE" /run/volume -N 24000
volume "$DATA_FILE" /run/data -N "$DATA_INODES" -d /run/image/data
chown "$FIRST_UID:$FIRST_UID" /run/data /run/data/lost+found

cd /run/volume
cp -a /run/image/root root
cp -R "$FILES" usr
mkdir work root/usr
chmod -R u=rwX,go=rX usr
chmod +x usr/bin/*
chown -R "$FIRST_UID:$FIRST_UID" usr
mkdir usr/lib/systemd/system/sockets.target.wants
ln -s ../login.socket usr/lib/systemd/system/sockets.target.wants
# An overlay writes with the groups of whoever mounts it, and this one may use the volume's reserve.
setpriv --groups "$FIRST_UID" mount -t overlay -o lowerdir=/run/image/usr,upperdir=usr,workdir=work overlay root/usr

ip link set lo up
for address in $NEIGHBOURS; do ip route add local "$address" dev lo; done

boot() {
  ip link delete gate 2> /dev/null || true
  (
    until ip link set gate up 2> /dev/null; do sleep 0.05; done
    ip route add "$ADDRESS" dev gate
  ) &
  SYSTEMD_NSPAWN_TMPFS_TMP=0 SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 SYSTEMD_NSPAWN_LOCK=0 \
    systemd-nspawn --quiet --boot --directory=root --machine=twin --hostname="$NAME" --settings=no \
    --private-users="$FIRST_UID:$UIDS" --private-users-ownership=off --network-veth-extra=gate:eth0 \
    --register=no --keep-unit --console=passive --resolv-conf=off --timezone=off --link-journal=no \
    --bind="/run/data:$DATA_MOUNT" --bind-ro="/run/volume/usr:$CHANGES_TO_USR" < /dev/null
}
# nspawn exits with 133 when the guest reboots.
(
  until boot; do [ $? = 133 ] || break; done
  kill -TERM 1
) &
trap exit TERM
read -r _
