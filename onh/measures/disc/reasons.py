"""Why a disc measure is withheld, and what to do about it."""

NO_RETINA = "No retina was found. Check that the file is an OCT scan and that --axes is right."
NO_MEMBRANE = "The model traced no Bruch's membrane. Use a model that was trained on it, such as the shipped one."
NOT_A_VOLUME = "A single B-scan, a circle or unrelated B-scans cannot outline the disc. Use a raster or radial scan."
NO_COMMON_CENTRE = "The radial B-scans do not share one centre. Check their positions, or scan again."
OUT_OF_ORDER = "The radial B-scans are not in the order of their angles. Number them in turn, or add a positions.csv."
TOO_FEW_BSCANS = "Too few usable B-scans cross the disc to outline it. Use a denser raster or radial scan."
NO_DISC = (
    "No optic disc was found: the B-scans agree on no opening of a disc's size in Bruch's membrane. "
    "Use a scan centred on the disc; if this is one, check its pattern and spacing."
)
NO_SPACING = "The spacing is unknown. Give {options}."
CUT = "The edge of the scan cuts the disc. Scan again, centred on the disc or over a larger area."
OUTLINE_GAP = "The end of Bruch's membrane was not found around part of the disc. Check the B-scans, or scan again."
ILM_GAP = "The ILM was not found over part of the disc. Check the B-scans, or scan again."
NO_FLOOR = "The floor of the cup is out of the frame or was not found. Scan again with the whole cup in the frame."
NO_EYE = "The eye is unknown, so temporal cannot be told from nasal. Give --eye."
NO_ANGLE = "The directions of the radial B-scans are unknown. Use an export with positions, or a positions.csv."
NO_ORDER = (
    "The file does not say how its B-scans lie on the fundus. If they are horizontal and run left to right, "
    "give --bscan-order; if not, add a positions.csv."
)
NO_START = "The circle's start is unknown. If it runs temporal, superior, nasal, give --bscan-order superior-first."
MOTION = "Eye motion: a saccade crosses this part of the scan, and could not be corrected. Scan again."
