#!/usr/bin/env bash
# Runs a test program for ARM64 on Debian's real kernel, in a machine that qemu emulates whole. qemu-user makes up its own
# signal frames and shows the host's /proc, so only this tells whether stacks are taken as they would be on a real one.
#
# usage: .ci/arm64-kernel.sh PROGRAM [ARGUMENT...]    or as Cargo's runner
program=$(realpath "$1")
shift
source "$(dirname "$0")/install.sh"
debian cpio libc6-arm64-cross libgcc-s1-arm64-cross qemu-system-arm

packages=$PEERS/arm64
if [ ! -d "$packages/unpacked" ]; then
  mkdir -p "$packages"/{lists/partial,cache}
  options=(-qq -o "APT::Sandbox::User=$(id -un)" -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$packages/lists" -o "Dir::Cache=$packages/cache")
  apt-get "${options[@]}" update
  kernel=$(apt-cache "${options[@]}" -q=0 depends linux-image-cloud-arm64 2>/dev/null | sed -n 's/^ *Depends: //p')
  (cd "$packages/cache" && apt-get "${options[@]}" download "$kernel" busybox-static)
  for package in "$packages"/cache/*.deb; do dpkg-deb --extract "$package" "$packages/unpacking"; done
  mv "$packages/unpacking" "$packages/unpacked"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/root/{bin,dev,lib,proc,tmp}
cp "$packages/unpacked/bin/busybox" "$program" "$scratch/root/bin/"
cp -d /usr/aarch64-linux-gnu/lib/*.so.* "$scratch/root/lib/"
cat >"$scratch/root/init" <<END
#!/bin/busybox sh
/bin/busybox --install /bin
mount -t proc proc /proc && mount -t devtmpfs dev /dev && ip link set lo up
uname -srm
/bin/$(basename "$program") ${*@Q}
echo "exit code \$?"
poweroff -f
END
chmod +x "$scratch/root/init"
(cd "$scratch/root" && find . | cpio --quiet --create --format newc) >"$scratch/root.cpio"

# The machine has no network but its own loopback.
timeout 30m qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on,sve=off -smp 2 -m 2G -nic none -nographic -no-reboot \
  -kernel "$packages"/unpacked/boot/vmlinuz-* -initrd "$scratch/root.cpio" -append 'console=ttyAMA0 loglevel=1 panic=-1' \
  </dev/null | tee "$scratch/console"
grep -q '^exit code 0' "$scratch/console"
