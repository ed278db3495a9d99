# shellcheck shell=sh disable=SC3013
# Follows Fortran through a preprocessor that the build runs as a step of its own; steps.rs explains how. genacc fills in the
# words in capitals.
#   steps.sh cpp|compiler PROGRAM WORD...   records a step, and runs it
#   steps.sh origin FILE                    prints the step whose output FILE holds, if there is one
steps=$GENACC_STEPS

# The same for texts that differ only in blank lines and line markers.
digest() {
    LC_ALL=C grep -a -v -e '^# *[0-9]' -e '^#line' -e '^[[:space:]]*$' | sha256sum | cut -c 1-64
}

is_fortran() {
    case ${1##*.} in [fF] | [fF][0-9][0-9] | [fF][oO][rR] | [fF][tT][nN] | [fF][pP][pP]) ;; *) false ;; esac
}

# Gives line markers full paths, as the compiler may run in another folder.
with_full_paths() {
    SOURCE=$source HERE=$(pwd -P) LC_ALL=C awk '
        !/^# [0-9]+ "/ { print; next }
        { name = $0; sub(/^[^"]*"/, "", name); sub(/"[^"]*$/, "", name) }
        name == "<stdin>" { name = ENVIRON["SOURCE"] }
        $2 > 0 && name !~ /^<|\/$/ { print "# " $2 " \"" (name ~ /^\// ? "" : ENVIRON["HERE"] "/") name "\"" }'
}

# Keeps the output of a step, with line markers. Fails if it is no step for one Fortran file.
record() {
    source='' output='' previous='' is_piped=false
    for word; do
        shift
        case $previous:$word in
        -o:*) output=$word ;;
        -[DUIJABx]:* | -M[FTQ]:* | -include:* | -imacros:* | -isystem:* | -iquote:* | -idirafter:*) set -- "$@" "$word" ;;
        *)
            case $word in
            -M | -MM | -dM | --version | --help* | -dump* | -print-*) return 1 ;;
            -P | -o) ;;
            -o?*) output=${word#-o} ;;
            -?*) set -- "$@" "$word" ;;
            *)
                if [ -z "$source" ]; then
                    source=$word
                    set -- "$@" "$word"
                else
                    [ "$kind" = cpp ] || return
                    output=$word
                fi
                ;;
            esac
            ;;
        esac
        previous=$word
    done
    [ "${source:--}" = - ] || is_fortran "$source" || return
    step=$(mktemp "$steps/XXXXXXXXXX") || return
    if [ "${source:--}" = - ]; then
        is_piped=true
        cat >"$step.input"
        exec <"$step.input"
        source=$(find "$GENACC_FILES" -type f -size "$(wc -c <"$step.input")c" -exec cmp -s {} "$step.input" \; -print)
        # Of several files with this text, none is known to be the source.
        { [ -f "$source" ] && is_fortran "$source"; } || return
    else
        : >"$step.input"
    fi
    case ${output:--} in -) output=/proc/$$/fd/1 ;; esac
    output=$(readlink -f -- "$output")
    case $output in
    "${steps%/*/*}"/*) ;;
    "${GENACC_TREE:-/dev/null}"/*)
        echo "error: the build would write $output, which is in your own tree; give it relative paths" >&2
        exit 1
        ;;
    esac
    source=$(readlink -f -- "$source")
    "$program" "$@" MACRO_FLAGS <"$step.input" >"$step.raw" 2>/dev/null || return
    with_full_paths <"$step.raw" >"$step.text"
    # On standard input, a source has its includes in the current folder.
    ! $is_piped || set -- -iquote. "$@"
    printf '%s\0' "$source" "$(pwd -P)" "$program" "$@" >"$step.call"
    printf '%s\n' "$source" "$output" >"$step.paths"
    echo "${step##*/}" >>"$steps/$(digest <"$step.text").list"
    : >"$steps/any"
}

# Several sources may give one text, such as none at all. Then the file's path or its name must tell which.
origin() {
    file=$(readlink -f -- "$1") found=''
    name=${file##*/} list=$steps/$(digest <"$file").list
    # This script is as old as the build.
    { [ -f "$list" ] && [ ! "$file" -ot "$0" ]; } || return
    for rule in path name text; do
        while read -r step; do
            { IFS= read -r source && IFS= read -r output; } <"$steps/$step.paths"
            [ "$source" != "$file" ] || continue
            case $rule in
            path) [ "$output" = "$file" ] || continue ;;
            name) case $source in */"${name%.*}".*) ;; *) continue ;; esac ;;
            esac
            [ -z "$found" ] || [ "$rule" = path ] || [ "$source" = "$found_source" ] || return
            found=$step found_source=$source
        done <"$list"
        [ -z "$found" ] || break
    done
    [ -n "$found" ] || return
    echo "$found"
    # With the markers, counts and faults are at the source's lines.
    case $file in "$GENACC_FILES"/*) [ -n "${GENACC_CALLS-}" ] || cat "$steps/$found.text" >"$file" ;; esac
}

kind=$1 program=$2
shift 2
if [ "$kind" = origin ]; then
    is_fortran "$program" && [ -f "$program" ] && origin "$program"
elif record "$@"; then
    exec "$program" "$@" MACRO_FLAGS
else
    exec "$program" "$@"
fi
