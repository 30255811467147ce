from toprank.cli import main

main()
