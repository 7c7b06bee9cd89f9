# shellcheck shell=bash
# Commands and options come from --help, so they are never out of date.
_stackpeek() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help words
    help=$("$1" --help)
    case $previous in
    --format | --stop | --engine)
        words=$(sed -n "s/^  $previous \([a-z|]*\).*/\1/p" <<<"$help" | tr '|' ' ') ;;
    --name) words=$(ps -eo comm=) ;;
    -o | --output | --core | --exe | --sysroot | --debug-dir | --socket | --config) return ;;
    symbolize | inspect | show) return ;;
    *)
        words=$(grep -oE -- '--[a-z][a-z-]+' <<<"$help")
        [[ $current = -* ]] || words=$(ps -eo pid=)
        [ "$COMP_CWORD" != 1 ] || words+=" $(sed -n 's/^  or:  stackpeek \([a-z]*\).*/\1/p' <<<"$help")"
        ;;
    esac
    # A process chooses its own name, which compgen -W would expand.
    local word candidates
    read -rd '' -a candidates <<<"$words"
    for word in "${candidates[@]}"; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$(printf %q "$word")")
    done
}
complete -o default -F _stackpeek stackpeek stackpeekd
