from keel_actions.cli.main import main

raise SystemExit(main())
