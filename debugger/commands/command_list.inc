// Every command, in the order in which help lists them. COMMAND(x) stands for x_command().

// Why is this block alive?
COMMAND(roots)
COMMAND(refs)
COMMAND(block)
COMMAND(path)
COMMAND(cut)

// What is in the heap?
COMMAND(stats)
COMMAND(top)
COMMAND(types)
COMMAND(sites)
COMMAND(blocks)
COMMAND(retained)
COMMAND(new)
COMMAND(large)

// What is the collector doing?

// Saving and checking.
COMMAND(snapshot)
COMMAND(diff)
COMMAND(export)
COMMAND(audit)

// End of the list.
