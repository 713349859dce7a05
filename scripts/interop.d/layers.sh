# shellcheck shell=bash disable=SC2154
# Images for `sbom` to read, made from the servers and programs of three other groups.
# shellcheck source=scripts/interop.d/images.sh
. "$root/scripts/interop.d/images.sh"
# shellcheck source=scripts/interop.d/servers.sh
. "$root/scripts/interop.d/servers.sh"
# shellcheck source=scripts/interop.d/sbom.sh
. "$root/scripts/interop.d/sbom.sh"
need_apt mmdebstrap rpm db-util
install_once "$root/scripts/lib/sample-images" sample-images "$(cksum <"$root/scripts/lib/sample-images")"
