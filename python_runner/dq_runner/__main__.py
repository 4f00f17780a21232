from dq_runner.cli import main

main()
