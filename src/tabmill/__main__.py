from tabmill.cli import launch

launch()
