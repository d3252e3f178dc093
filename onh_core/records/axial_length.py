"""Correcting a device's nominal lateral scale for the length of the eye."""

from dataclasses import replace

from onh_core.records.scan import AXES, Scan

# From the corneal vertex to the eye's second principal point, in Bennett's formula.
_PRINCIPAL_POINT_MM = 1.82


def corrected_for_axial_length(scan: Scan, axial_length_mm: float | None) -> Scan:
    """Scale each nominal lateral spacing by Bennett's formula. A note says whether the length was used.

    With `axial_length_mm` None, the file's own length is used. A scan that has been corrected is returned as it is.
    """
    spacing, is_from_file = scan.spacing, axial_length_mm is None
    axial_length_mm = scan.axial_length_mm if is_from_file else axial_length_mm
    if axial_length_mm is None or spacing.axial_length_factor is not None:
        return scan
    subject = f"The axial length of {axial_length_mm:g} mm{' in the file' * is_from_file}"
    # Where the device measured the A-scans' spacing, it has allowed for the eye in both directions.
    lateral = () if spacing.source_of("ascan") == "file" else ("bscan", "ascan")
    nominal = [axis for axis in lateral if spacing.source_of(axis) == "nominal"]
    if not nominal:
        note = f"{subject} was not used: it corrects only a nominal spacing."
        return scan if note in scan.notes else replace(scan, notes=(*scan.notes, note))
    factor = (axial_length_mm - _PRINCIPAL_POINT_MM) / (spacing.reference_eye_mm - _PRINCIPAL_POINT_MM)
    corrected = replace(
        spacing,
        **{f"{axis}_um": getattr(spacing, f"{axis}_um") * factor for axis in nominal},
        sources=tuple("user" if axis in nominal else spacing.source_of(axis) for axis in AXES),
        axial_length_factor=factor,
    )
    return replace(
        scan,
        spacing=corrected,
        positions_um=None if scan.positions_um is None else scan.positions_um * factor,
        notes=(*scan.notes, f"{subject} scaled the nominal lateral spacing by {factor:.3f} (Bennett's formula)."),
    )
