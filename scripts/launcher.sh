#!/bin/sh
# Starts a program of this archive with the libraries beside it and this machine's NVIDIA ones.
#
# It hands the folders to the dynamic loader itself: LD_LIBRARY_PATH would also reach `--against` programs.
STEPSWEEP_LAUNCHER=$(realpath -- "$0") || exit 1
lib=${STEPSWEEP_LAUNCHER%/*/*}/lib

# Trials inherit the answer.
if [ -z "${STEPSWEEP_NVIDIA_PATH+set}" ]; then
    # shellcheck source=scripts/nvidia.sh
    . "$lib/nvidia.sh"
    STEPSWEEP_NVIDIA_PATH=
    for library in libcudnn.so.9 libcurand.so.10; do
        folder=$(nvidia_in "$(nvidia_find true $library)" $library) &&
            STEPSWEEP_NVIDIA_PATH=${STEPSWEEP_NVIDIA_PATH:+$STEPSWEEP_NVIDIA_PATH:}$folder
    done
fi
export STEPSWEEP_LAUNCHER STEPSWEEP_NVIDIA_PATH

# The machine's own C library if it is new enough, since its driver was installed for that one.
# shellcheck disable=SC2016 # the loader expands $ORIGIN
loader=@LOADER@ path='$ORIGIN/../bundled'
own_minor=@GLIBC_MINOR@ glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null)
if ! { [ -x $loader ] && [ "${glibc#glibc 2.}" -ge "$own_minor" ]; } 2>/dev/null; then
    loader=$lib/glibc/${loader##*/} path="\$ORIGIN/../glibc:$path"
fi
path=$path${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}${STEPSWEEP_NVIDIA_PATH:+:$STEPSWEEP_NVIDIA_PATH}

program=stepsweep
case $0 in */checks/test_* | */libexec/gnuplot) program=${0##*/} ;; esac
exec "$loader" --library-path "$path" "$lib/programs/$program" "$@"
