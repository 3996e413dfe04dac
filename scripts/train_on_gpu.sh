#!/bin/sh
# Trains on from the packaged weights for nine minutes, and resumes each time that it is run with the same RUN folder.
#
#     sh scripts/train_on_gpu.sh SHAPES RUN [more options of `roomwright train fit`]
#
# Run it in the repository's root. SHAPES comes from `roomwright train prepare`, on any machine. Nothing is installed or
# downloaded: the Python needs torch, numpy and safetensors, which is small enough to bring along on PYTHONPATH
# (pip install --no-deps --target FOLDER safetensors). The scans are simulated on the CPU, by the workers.
set -e
shapes=$1 run=$2
shift 2
OMP_NUM_THREADS=1 exec "${PYTHON:-python3}" -m roomwright.training fit "$shapes" "$run" \
    --start roomwright/models/jrm.safetensors --vae 0 --single 0 --joint 12000 --refine 3000 \
    --batch 128 --rate 0.003 --workers "$(($(nproc) - 1))" --minutes 9 "$@"
