// Every command, in the order in which help lists them. COMMAND(x) stands for x_command().

// Why is this block alive?
COMMAND(roots)
COMMAND(refs)
COMMAND(block)
COMMAND(print)
COMMAND(path)
COMMAND(cut)

// When does it happen?
COMMAND(watch)
COMMAND(unwatch)
COMMAND(store_log)

// What is in the heap?
COMMAND(memory)
COMMAND(stats)
COMMAND(top)
COMMAND(types)
COMMAND(sites)
COMMAND(blocks)
COMMAND(retained)
COMMAND(new)
COMMAND(large)
COMMAND(globals)
COMMAND(weak)
COMMAND(finalizers)
COMMAND(associations)

// What is the collector doing?
COMMAND(threads)
COMMAND(registers)
COMMAND(stack)
COMMAND(locks)
COMMAND(cards)
COMMAND(verify)
COMMAND(alloc_log)

// Saving and checking.
COMMAND(snapshot)
COMMAND(diff)
COMMAND(report)
COMMAND(export)
COMMAND(audit)

// End of the list.
