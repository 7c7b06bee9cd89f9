# shellcheck shell=bash
# Commands and options come from --help, so they are never out of date.
_stackpeek() {
    local current=$2 previous=$3 help words
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    help=$("$1" --help)
    if [ "$previous" = --name ]; then
        words=$(cat /proc/[0-9]*/comm 2>/dev/null)
    elif [[ $help =~ $'\n  '(-.,\ )?"$previous"(,\ --[a-z]+)?\ ([^ $'\n']+) ]]; then
        # Of an option's values, those in capitals are not literal.
        words=$(grep -oE '[a-z]+' <<<"${BASH_REMATCH[3]}")
    elif [[ $current = -* ]]; then
        words=$(grep -oE -- '--[a-z][a-z-]+' <<<"$help")
    elif [[ $1 != *stackpeekd && ! ${COMP_WORDS[1]} =~ ^(symbolize|inspect|show)$ ]]; then
        words=$(printf '%s\n' /proc/[0-9]* | cut -d/ -f3)
        [ "$COMP_CWORD" != 1 ] || words+=" $(sed -n 's/^  or:  stackpeek \([a-z]*\).*/\1/p' <<<"$help")"
    fi
    # A process chooses its own name, which compgen -W would expand.
    local word candidates
    read -rd '' -a candidates <<<"$words"
    for word in "${candidates[@]}"; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$(printf %q "$word")")
    done
}
complete -o default -F _stackpeek stackpeek stackpeekd
