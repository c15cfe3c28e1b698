# Has apt install the packages in /run/debs. They are a complete set, so it only has to find their order.
set -eu
exec apt-get install --yes --quiet --no-install-recommends --no-remove \
    -o APT::Sandbox::User=root -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= \
    -o Dpkg::Use-Pty=false -o Dpkg::Options::=--force-unsafe-io /run/debs/*.deb
