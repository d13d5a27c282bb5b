"""Learning the rig while it runs, and shaking it so that it can be learnt."""
