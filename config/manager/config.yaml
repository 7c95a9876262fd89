# The manager's configuration file. docs/install.md lists its fields.
{}
