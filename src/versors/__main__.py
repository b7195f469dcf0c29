from versors.cli import main

main()
