#!/usr/bin/env bash
# Runs a compiler's command line with AVX-512 emulated: -mavx512bw becomes -DEMULATE_bw, which emulation.h reads.
exec "${@/#-mavx512/-DEMULATE_}" -include "$(dirname "$0")/emulation.h"
