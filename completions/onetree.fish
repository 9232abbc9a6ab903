complete --keep-order --exclusive --command onetree --arguments "(ONETREE_COMPLETE=fish onetree -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
