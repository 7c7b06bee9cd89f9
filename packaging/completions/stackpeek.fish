# Commands and options come from --help, so they are never out of date.
set -l program (basename (status filename) .fish)
set -l help ($program --help)
complete -c $program -f
if test $program = stackpeek
    complete -c stackpeek -n __fish_use_subcommand \
        -a (string replace -rf '^  or:  stackpeek (\w+).*' '$1' -- $help | string join ' ')
    set -l takes_files '__fish_seen_subcommand_from symbolize inspect show'
    complete -c stackpeek -n $takes_files -F
    complete -c stackpeek -n "not $takes_files" -a '(__fish_complete_pids)'
    complete -c stackpeek -l name -x -a '(__fish_complete_proc)'
end
for line in $help
    string match -qr '^  (-(?<short>\w), )?--(?<long>[a-z-]+)\S*( (?<value>\S+))? *(?<text>.*)' -- $line
    or continue
    set -l option -c $program -l $long -d "$text"
    test -z "$short"; or set -a option -s $short
    switch "$value"
        case ''
            complete $option
        case FILE DIR PATH
            complete $option -rF
        case '*'
            # Of an option's values, those in capitals are not literal.
            set -l literal (string match -ar '[a-z]+' $value)
            complete $option -x -a "$literal"
    end
end
