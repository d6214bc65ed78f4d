from ucc.cli import main

main()
