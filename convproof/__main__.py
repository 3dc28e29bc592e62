from convproof.cli import main

main()
