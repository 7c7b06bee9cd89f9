# Commands and options come from --help, so they are never out of date.
set -l help (stackpeek --help)
complete -c stackpeek -f -a '(__fish_complete_pids)'
complete -c stackpeek -n __fish_use_subcommand \
    -a (string replace -rf '^  or:  stackpeek (\w+).*' '$1' -- $help | string join ' ')
complete -c stackpeek -n '__fish_seen_subcommand_from symbolize inspect show' -F
complete -c stackpeek -l name -x -a '(__fish_complete_proc)'
for line in $help
    set -l part (string match -r '^  (?:-\w, )?--([a-z-]+)(?: (\S+))? *(.*)' -- $line); or continue
    switch "$part[3]"
        case FILE DIR PATH
            complete -c stackpeek -l $part[2] -rF -d "$part[4]"
        case '*|*'
            complete -c stackpeek -l $part[2] -x -a (string replace -a '|' ' ' $part[3])
        case '*'
            complete -c stackpeek -l $part[2] -d "$part[-1]"
    end
end
