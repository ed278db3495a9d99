# shellcheck shell=sh disable=SC2154,SC2086
# The body of each compiler's wrapper. The wrapper sets `compiler`, `is_fortran` and `extra`, and genacc fills in the rest.
other=OTHER_CC
$is_fortran || compiler=${other:-$compiler}
links=true is_library=false output=a.out previous='' has_input=false is_probe=false preprocesses=false threads=''
for word; do
    case $word in
    -E) links=false preprocesses=true ;;
    -c | -S | -M | -MM | -fsyntax-only) links=false ;;
    -shared) is_library=true ;;
    # It implies this, which declares POSIX's routines. A check may turn OpenMP off again.
    -fopenmp) threads=-pthread ;;
    conftest.*) is_probe=true ;;
    -o?*) output=${word#-o} ;;
    -*) ;;
    *) has_input=true ;;
    esac
    [ "$previous" != -o ] || output=$word
    previous=$word
done
case $PWD in */CMakeFiles/CMakeTmp* | */CMakeFiles/CMakeScratch/* | */CMakeFiles/*/CompilerId*) is_probe=true ;; esac
# A question such as --version gets no flags, nor does a program that tries the compiler out.
{ $has_input && ! $is_probe; } || exec "$compiler" "$@"
case $output in /*) ;; *) output=$(pwd -P)/$output ;; esac
call=''
if [ -n "${GENACC_CALLS-}" ]; then
    case $output in
    "${GENACC_CALLS%/*}"/*) ;;
    "$GENACC_TREE"/*)
        echo "error: the build would write $output, which is in your own tree; give it relative paths" >&2
        exit 1
        ;;
    esac
    # The seed tags each object, so a linked file shows which calls made it.
    call=$(mktemp "$GENACC_CALLS/XXXXXXXXXX") || exit
    printf '%s\0' "$(pwd -P)" "$output" "$compiler" "$@" >"$call"
    extra="-fno-lto -frecord-gcc-switches -frandom-seed=genacc-${call##*/}"
fi
# Which of its sources an earlier run of the preprocessor made.
if [ -e "${GENACC_STEPS-}/any" ] && ! $preprocesses; then
    for word; do
        case $word in -*) continue ;; *.[fF]*) ;; *) continue ;; esac
        step=$(sh "$GENACC_STEPS.sh" origin "$word") || continue
        [ -z "$call" ] || printf '%s\0' "$word" "$step" >>"$call.steps"
    done
fi
extra="$extra $threads"
echo "compiled ${call##*/}" >>"$GENACC_REPORT"
$links || exec "$compiler" "$@" $extra COMPILE_FLAGS
if $is_library; then
    kind=library
    "$compiler" "$@" $extra COMPILE_FLAGS -x none SHARED_FLAGS || exit
else
    kind=program
    printf 'linked %s\n' "$output" >>"$GENACC_REPORT"
    "$compiler" "$@" $extra COMPILE_FLAGS -x none SHARED_FLAGS LINK_FLAGS || exit
fi
# The build may go on to move or strip it.
[ -z "$call" ] || LC_ALL=C readelf -W -s -d -p .GCC.command.line "$output" >"$call.$kind" 2>/dev/null || true
