from voiceid_service import main

main()
