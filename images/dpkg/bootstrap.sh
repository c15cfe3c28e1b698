# Has dpkg install the essential packages in /run/debs, whose files are already in place. They all depend on one
# another, so a few go first, in the order that debootstrap uses.
set -eu
cd /run/debs
install() { dpkg --force-depends --force-unsafe-io --force-confnew --install "$@"; }

mkdir -p /var/lib/dpkg
touch /var/lib/dpkg/status /var/lib/dpkg/available
ln -s mawk /usr/bin/awk
for name in base-passwd base-files dpkg libc6 perl-base; do
    install "$name.deb"
done
rm /usr/bin/awk
install mawk.deb

for file in *.deb; do
    case ${file%.deb} in
    base-passwd | base-files | dpkg | libc6 | perl-base | mawk) ;;
    *) set -- "$@" "$file" ;;
    esac
done
install "$@"
