# shellcheck shell=bash disable=SC2154
# shellcheck source=scripts/interop.d/layers.sh
. "$root/scripts/interop.d/layers.sh"

export SYFT_CHECK_FOR_APP_UPDATE=false
# image_beside_syft JOB FORMAT FILE
image_beside_syft() {
  local image=$MCPVOUCH_INTEROP/sample-images/$3
  compare "$1" 5 "$MCPVOUCH sbom $image" "syft 1.44" \
    "$MCPVOUCH_INTEROP/scanners/bin/syft scan $2:$image --quiet --output cyclonedx-json"
}

image_beside_syft "BOM of a Debian image with Node servers, with gzip layers" oci-archive debian-oci.tar
image_beside_syft "BOM of the same image, with plain layers" docker-archive debian-docker.tar
image_beside_syft "BOM of an Alpine-format image with Python servers" docker-archive alpine.tar
