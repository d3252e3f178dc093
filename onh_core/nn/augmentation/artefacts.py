"""What real B-scans suffer from, drawn onto labelled ones. Sizes suit rows of about 4 um."""

from collections.abc import Callable

import numpy as np

from onh_core.nn.augmentation import imaging, retina, vitreous
from onh_core.nn.augmentation.bscan import LabelledBScan

Artefact = Callable[[LabelledBScan, np.random.Generator], LabelledBScan]

# In the order in which they arise: in the eye, in the device, in the export.
ARTEFACTS: dict[str, Artefact] = {
    artefact.__name__: artefact
    for artefact in (
        retina.fibre_layer,
        retina.vessels,
        retina.oedema,
        retina.gross_oedema,
        retina.exudates,
        retina.schisis,
        retina.membrane,
        vitreous.vitreous_face,
        vitreous.hyaloid,
        vitreous.floaters,
        imaging.fading,
        imaging.fold,
        imaging.shadows,
        imaging.blur,
        imaging.speckle,
        imaging.single_frame,
        imaging.tone,
        imaging.grain,
        imaging.band,
        imaging.wedges,
        imaging.marks,
        imaging.jpeg,
    )
}
