from tabmill.cli import main

raise SystemExit(main())
