from prinax.cli import main

main()
