from bidaf.commands import main

raise SystemExit(main())
