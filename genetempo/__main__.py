from genetempo.cli import main

main()
