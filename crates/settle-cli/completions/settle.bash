complete -o default -C settle settle
