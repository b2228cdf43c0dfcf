// Every command, in the order in which help lists them. COMMAND(x) stands for x_command().

// Why is this block alive?
COMMAND(path)

// What is in the heap?

// What is the collector doing?

// Saving and checking.

// End of the list.
