import os

# A key that a macro mistypes is then an error, and not silently false. It must be set before any macro is compiled.
os.environ["DQ_STRICT_MACROS"] = "1"
