#!/bin/sh
# Runs @PROGRAM@ with this script's arguments. RUNNER may hold a command to run it under, such as compute-sanitizer.
set -eu

nvidia_opencl() {
    name=libnvidia-opencl.so.1
    IFS=:
    for folder in ${LD_LIBRARY_PATH:-} /usr/local/nvidia/lib64 /usr/local/nvidia/lib /usr/lib64 /usr/lib/wsl/lib; do
        if [ -e "$folder/$name" ]; then
            echo "$folder/$name"
            return
        fi
    done
    if PATH="$PATH:/sbin:/usr/sbin" ldconfig -p 2>/dev/null | grep -qF "$name"; then
        echo "$name"
    fi
}

# Containers often have NVIDIA's OpenCL library, but no vendor file to tell the loader of it.
vendors=${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}
library=$(nvidia_opencl)
if [ -n "$library" ] && [ ! -f "$vendors" ] && ! grep -qs libnvidia-opencl "$vendors"/*.icd; then
    OCL_ICD_VENDORS=$(mktemp -d)/
    export OCL_ICD_VENDORS
    trap 'rm -r "$OCL_ICD_VENDORS"' EXIT
    trap 'exit 1' HUP INT TERM
    cp "$vendors"/*.icd "$OCL_ICD_VENDORS" 2>/dev/null || true
    echo "$library" >"${OCL_ICD_VENDORS}nvidia.icd"
fi

soft_cal=$(cd "$(dirname "$0")" && pwd)/libsoft_cal.so
if [ -f "$soft_cal" ]; then
    export GPU_HL_CAL_DIR="${GPU_HL_CAL_DIR-$soft_cal}"
fi

program=$(dirname "$0")/@PROGRAM@
if [ ! -e "$program" ]; then
    gzip -dc "$program.gz" >"$program.$$"
    chmod +x "$program.$$"
    # Another run may have unpacked it meanwhile, and starts its workers from that very file.
    mv -n "$program.$$" "$program" || [ -e "$program" ]
    rm -f "$program.$$"
fi

${RUNNER:-} "$program" "$@"
