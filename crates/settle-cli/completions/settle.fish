complete -c settle -a '(COMP_LINE=(commandline -cp) settle)'
