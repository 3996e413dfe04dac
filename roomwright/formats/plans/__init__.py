"""From what a floor plan shows to a scene. Every plan importer ends here."""
