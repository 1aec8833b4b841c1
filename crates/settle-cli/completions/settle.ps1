Register-ArgumentCompleter -Native -CommandName settle -ScriptBlock {
    param($word, $command, $cursor)
    $typed = $cursor - $command.Extent.StartOffset
    $env:COMP_LINE = $command.Extent.Text.PadRight($typed).Substring(0, $typed)
    try { settle } finally { Remove-Item Env:COMP_LINE }
}
