# Gives every GDB the gc commands. This file stays when the package is removed, hence the test.
python
if __import__("os").path.exists("/usr/lib/autogc/gdb/autogc_gdb.py"):
    gdb.execute("source /usr/lib/autogc/gdb/autogc_gdb.py")
end
