# shellcheck shell=sh disable=SC2154,SC2086
# The body of each compiler's wrapper. The wrapper sets `compiler` and `extra`, and genacc fills in the flags.
links=true is_library=false output=a.out previous='' has_input=false
for word; do
    case $word in
    -c | -S | -E | -M | -MM | -fsyntax-only) links=false ;;
    -shared) is_library=true ;;
    -o?*) output=${word#-o} ;;
    -*) ;;
    *) has_input=true ;;
    esac
    [ "$previous" != -o ] || output=$word
    previous=$word
done
# A question such as --version gets no flags.
$has_input || exec "$compiler" "$@"
echo "compiled $compiler" >>"$GENACC_REPORT"
$links || exec "$compiler" "$@" $extra COMPILE_FLAGS
! $is_library || exec "$compiler" "$@" $extra COMPILE_FLAGS -x none SHARED_FLAGS
case $output in /*) ;; *) output=$PWD/$output ;; esac
printf 'linked %s\n' "$output" >>"$GENACC_REPORT"
exec "$compiler" "$@" $extra COMPILE_FLAGS -x none SHARED_FLAGS LINK_FLAGS
