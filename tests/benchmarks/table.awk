# Joins callgrind's dumps (first) with Google Benchmark's CSV rows into one Markdown table.
# A measurement is named "job|who|units|".
BEGIN { FS = "|" }

sub(/^desc: Trigger: Client Request: /, "") { dumped = $1 FS $2; calls = $3 * $4; next }
sub(/^summary: /, "") && dumped { instructions[dumped] = sprintf("%.0f", $0 / calls); dumped = "" }

sub(/^"/, "") {
    split($4, columns, ",")
    time[$1 FS $2] = columns[3] / $3
    if ($2 ~ /^peer/ && (!($1 in best) || time[$1 FS $2] < best[$1])) best[$1] = time[$1 FS $2]
}

END {
    print "| Job | Who | ns | Instructions | Speed over the best peer |\n|---|---|--:|--:|--:|"
    fflush()
    for (key in time) {
        split(key, name, FS)
        ratio = name[2] ~ /^again/ && name[1] in best ? sprintf("%.1fx", best[name[1]] / time[key]) : ""
        printf "| %s | %s | %.1f | %s | %s |\n", name[1], name[2], time[key], instructions[key], ratio | "LC_ALL=C sort"
    }
}
