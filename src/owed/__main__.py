from owed.cli.main import main

raise SystemExit(main())
